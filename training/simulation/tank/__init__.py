"""Saline tanks: the population, and the errors of bench devices."""
