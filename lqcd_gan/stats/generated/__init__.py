"""Errors and checks of generated charges and fields."""
