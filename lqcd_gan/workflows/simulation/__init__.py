"""Makes gauge fields, or reads them, and measures them into a run folder."""
