"""Whether a pattern measures enough to give a model its features."""

from functools import lru_cache

import numpy as np

from stroke_eit.edge.scans.faults import BadSignal, Limits, naming
from stroke_eit.edge.scans.reciprocity import design, row_space
from stroke_eit.firmware_interface.pattern import Pattern

BELT = 16
BELT_RANK = BELT * (BELT - 3) // 2


@lru_cache(16)
def belt_rank(pattern: Pattern) -> int:
    """How many independent measurements the pattern spans of its best evenly spaced 16-electrode belt."""
    _, spanned = row_space(design(pattern))
    size = BELT if pattern.electrodes % BELT == 0 else pattern.electrodes
    stride, belt = pattern.electrodes // size, Pattern.skip(size)
    quadruples = np.array([belt.currents.argmax(axis=1), belt.currents.argmin(axis=1), belt.plus, belt.minus])

    def shared(first: int) -> int:
        _, wanted = row_space(
            design(Pattern.from_quadruples(pattern.electrodes, *(first + stride * quadruples)))
        )
        cosines = np.linalg.svd(spanned.T @ wanted, compute_uv=False)
        return int(np.sum(cosines > 1 - 1e-6))

    return max(map(shared, range(stride)))


def layout_rank(pattern: Pattern) -> int:
    """How many independent measurements a pattern spans, beyond what its reference electrode adds."""
    sums, with_reference = design(pattern), np.triu_indices(pattern.electrodes, 1)[1] == pattern.reference
    added = len(row_space(sums[:, with_reference])[0]) if with_reference.any() else 0
    return len(row_space(sums)[0]) - added


@lru_cache(16)
def check_rank(pattern: Pattern, numbers: tuple[int, ...], limits: Limits) -> None:
    driven = pattern.drives.any(axis=0)
    unused = np.flatnonzero(~driven & ~pattern.sensing.any(axis=0))
    if pattern.layout:
        unused = unused[unused != pattern.layout.reference]
        if len(unused) or layout_rank(pattern) < limits.min_rank:
            cause = (
                f"no channel uses {naming(unused, numbers)}"
                if len(unused)
                else "add injections that join all the electrodes"
            )
            raise BadSignal(
                f"the pattern's rank is too low ({layout_rank(pattern)}, "
                f"where the model needs {limits.min_rank}): {cause}"
            )
        return
    rank = belt_rank(pattern)
    # A pattern may lack a few measurements all round the ring, but not on one side of it.
    if not len(unused) and rank >= (limits.min_rank if driven.all() else max(limits.min_rank, BELT_RANK)):
        return
    if len(unused):
        cause = f"no channel uses {naming(unused, numbers)}"
    elif np.all(np.ptp(np.nonzero(pattern.drives)[1].reshape(-1, 2), axis=1) * 2 == pattern.electrodes):
        cause = "opposite drive cannot give a DN matrix; use skip 0, 2 or 4"
    elif not driven.all():
        cause = f"no current enters by {naming(np.flatnonzero(~driven), numbers)}; is the frame cut short?"
    else:
        cause = "use skip 0, 2 or 4, with all of its channels"
    raise BadSignal(f"the pattern's rank is too low ({rank} of a belt's {BELT_RANK} measurements): {cause}")
