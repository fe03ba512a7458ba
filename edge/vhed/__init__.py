"""Virtual hybrid edge detection: from a DN matrix to the traces of its CGO solutions."""

from stroke_eit.edge.vhed.profiles import PSEUDO_TIMES, vhed_profiles
from stroke_eit.edge.vhed.solver import MODES, Solver

__all__ = ["MODES", "PSEUDO_TIMES", "Solver", "vhed_profiles"]
