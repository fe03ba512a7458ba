"""Keeps a daemon that runs all night from holding memory that it has freed."""

import ctypes

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


def return_freed_memory() -> None:
    """Left alone, glibc gives each thread a heap, and keeps ever larger freed arrays in them."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 128 * 1024)
        mallopt(M_ARENA_MAX, 1)
