"""Gradient flows, smearing and cooling."""
