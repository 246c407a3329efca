"""From runs, tables and samples to estimates and reports."""
