"""The whole job, as stages that call the other workflows."""
