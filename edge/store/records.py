"""What the store holds."""

from typing import Annotated, Literal

import msgspec

from stroke_eit.edge.verdicts.verdict import Outcome, Side, Verdict

MAX_NOTE = 2000
Note = Annotated[str, msgspec.Meta(max_length=MAX_NOTE)]
Kind = Literal["scan", "monitor"]


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """All that an exam's verdicts depend on, besides its frames."""

    model: str
    model_source: str
    """The name or path that loads the model."""
    model_digest: str
    runtime: str
    subject: str
    weak_side: Side | None = None


class Exam(msgspec.Struct, frozen=True, kw_only=True):
    """One patient or tank, one exam."""

    id: int
    started: float
    """Unix time by the device's clock, which may be unset."""
    note: str
    emulated: bool
    setup: Setup
    outcomes: dict[Outcome, int]
    """How many verdicts of each kind it holds."""


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A verdict, and where its frames are."""

    number: int
    seconds: float
    """Since the exam began, by a clock that is never set."""
    kind: Kind
    verdict: Verdict
    recording: int
    first_frame: int
    frames: int
    baseline: int | None
    """The recording that it was compared with."""
