"""Simulated tanks and heads, and the calibrated networks that are trained on them."""
