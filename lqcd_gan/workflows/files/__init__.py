"""Measures, describes and converts what is stored."""
