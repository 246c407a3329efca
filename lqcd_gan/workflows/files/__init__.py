"""Describes, verifies and converts what is stored."""
