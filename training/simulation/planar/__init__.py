"""Finite elements in the unit disc: the complete electrode model and the continuum DN matrix."""
