"""Saline tanks: the population, the errors of bench devices, and the `tank` recipe."""
