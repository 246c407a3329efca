"""Run folders, and the study folders around them."""
