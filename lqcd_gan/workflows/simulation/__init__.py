"""Makes gauge fields and measures them into a run folder."""
