"""How every Numba kernel is compiled: cached on disk, free of the GIL, and dividing as NumPy does."""

from collections.abc import Callable
from typing import Any

from numba import njit

kernel: Callable[[Callable[..., Any]], Any] = njit(cache=True, nogil=True, error_model="numpy")
