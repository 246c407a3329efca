"""The long jobs: the only loops with side effects."""
