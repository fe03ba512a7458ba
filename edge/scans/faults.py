"""What the quality check can find, and how much it lets pass."""

from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from stroke_eit.errors import InputError

Fault = Literal["dead", "open", "swapped"]
"""`dead` reads nothing. `open` reads what its reciprocal channels contradict, as a loose lead does."""


class BadSignal(InputError):
    """The data cannot support a verdict. `faults` holds the electrodes to blame, and `sound` those that
    are known to work, both by position.
    """

    def __init__(
        self, reason: str, faults: Mapping[int, Fault] | None = None, sound: Iterable[int] = ()
    ) -> None:
        super().__init__(reason)
        self.faults, self.sound = dict(faults or {}), set(sound)


class Contact(msgspec.Struct, frozen=True):
    number: int
    position: int
    state: Fault | Literal["good", "unknown"]
    """`unknown` while other faults hide it."""


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """The data that a model accepts. Sizes are shares of the frame's rms."""

    electrodes: tuple[int, ...]
    min_rank: int = 104
    """How many independent measurements the pattern must span; for a ring, of a 16-electrode belt's 104."""
    max_lost: int = 2
    max_misfit: float
    """The most that channels may depart from reciprocity."""
    max_movement: float
    """The most that a typical frame may differ from the one before it, noise aside."""


def naming(positions: Iterable[int], numbers: tuple[int, ...]) -> str:
    """'electrode 3', or 'electrodes 3, 4 and 9', by the user's own numbers."""
    *others, last = (str(number) for number in sorted(numbers[position] for position in positions))
    return f"electrodes {', '.join(others)} and {last}" if others else f"electrode {last}"
