"""Trains, samples and judges the GANs."""
