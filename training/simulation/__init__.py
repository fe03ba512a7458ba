"""Solvers, populations and device errors. Nothing here needs torch."""
