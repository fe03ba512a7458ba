"""Numba kernels that load from the disk without waking the compiler.

Numba's own cache first imports all that compiling could need, which costs every command 0.3 s and 26 MB.
Skipping that takes two of its private names, so pyproject.toml holds Numba to the tested release.
"""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _LightCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Any:
    dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _LightCache(function)
    return dispatcher
