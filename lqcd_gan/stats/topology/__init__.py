"""The charge: its moments, its sectors and the susceptibility."""
