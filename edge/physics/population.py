"""A body as a simulated population: its mean, and the ways in which people, bleeds and time alter that."""

from functools import cached_property

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.physics.check import Check, Evidence, Tolerances, drifted
from stroke_eit.edge.physics.linear import Gaussian, Space
from stroke_eit.firmware_interface.pattern import Pattern

NONLINEAR = (
    "large and small readings have changed by different shares: check the front end's gain and linearity"
)


class PopulationBody(Tolerances, frozen=True, kw_only=True, tag="population"):
    """Tables are little-endian float32 rows over the pairs of `np.triu_indices(electrodes, 1)`, in ohms."""

    kind: str
    """What to call it in a message, such as "head"."""
    electrodes: int
    mean: bytes
    people: bytes
    """Principal axes, each one sd long, of bleed-free scans at the mean's size."""
    bleeds: bytes
    """Those of what a bleed adds."""
    drifts: bytes
    """Those of the changes that need no bleed: drifting tissues and electrodes, and ischemia."""
    max_change: float = 0.06
    """The most that the size of a scan may differ from its baseline's."""
    tank_misfit: tuple[float, float] | None = (0.4, 1.1)
    """A ring's data are a tank's if this body's misfit exceeds the first plus the second times a tank's."""
    electrode_evidence: float = 25.0
    """The fall in chi-square that shows one electrode to have drifted, or the amplifier to have bent."""

    def rows(self, table: bytes) -> Reals:
        return (
            np.frombuffer(table, "<f4")
            .reshape(-1, self.electrodes * (self.electrodes - 1) // 2)
            .astype(float)
        )

    def check(self, pattern: Pattern) -> "PopulationCheck":
        return PopulationCheck(self, pattern)


class PopulationCheck(Check):
    def __init__(self, body: PopulationBody, pattern: Pattern) -> None:
        upper = np.zeros((body.electrodes,) * 2)
        upper[np.triu_indices(body.electrodes, 1)] = body.rows(body.mean)[0]
        super().__init__(body, Space(pattern, upper + upper.T), body.kind)
        self.body = body

    def _scan(self, ohms: Reals, alone: bool) -> Evidence:
        return self._weighed(self._of_scans, *self._departures(ohms), "the data")

    def misfit(self, ohms: Reals) -> float:
        """Of one scan's shape, in standard deviations."""
        return self._of_scans[1].misfit(*self._departures(ohms[None] / self.space.scale(ohms))).item()

    def _departures(self, ohms: Reals) -> tuple[Reals, Reals]:
        rows, noise = self.space.read(ohms)
        return rows - self.space.typical, np.hypot(noise, self.body.scan_floor * self.space.size)

    def change(self, ohms: Reals, baseline: Reals, numbers: tuple[int, ...]) -> Evidence:
        body, scale = self.body, self.space.scale(baseline)[:, None]
        (rows, noise), before = (
            self.space.read((ohms - baseline) / scale),
            baseline @ self.space.basis / scale,
        )
        grown = np.sum(rows * before, axis=1) / np.sum(before**2, axis=1)
        if not np.abs(grown).max() <= body.max_change:
            share = grown[np.abs(grown).argmax()]
            return Evidence(
                f"the whole signal differs from the baseline by {share:+.0%}, more than a {body.kind} "
                "changes: check the current and the gain, and that it is the same subject"
            )
        rows -= grown[:, None] * before
        noise = np.hypot(noise, body.change_floor * self.space.size)
        evidence = self._of_changes[1].gain(rows, noise, self._electrode_errors)
        # Where all the electrodes wander, no one of them is to blame.
        if evidence.max() > body.electrode_evidence * max(1, np.median(evidence) / 3):
            return drifted(int(evidence.argmax()), numbers)
        if (
            self._of_changes[1].gain(rows, noise, self._bends(baseline[-1] / scale[-1]))
            > body.electrode_evidence
        ):
            return Evidence(NONLINEAR)
        return self._weighed(self._of_changes, rows, noise, "the change since the baseline")

    def _bends(self, ohms: Reals) -> Reals:
        """(1, 2, coordinates): what an amplifier adds if it begins to compress or to expand these ohms."""
        shares = ohms / np.abs(ohms).max()
        return self._of_changes[1].rotated(np.array([shares * np.abs(shares), shares**3]) @ self.space.basis)[
            None
        ]

    def _weighed(self, models: tuple[Gaussian, Gaussian], rows: Reals, noise: Reals, what: str) -> Evidence:
        bleed_free, any_body = (float(model.misfit(rows, noise).max()) for model in models)
        return self._misfitting(any_body, what) or Evidence(bleed_free=bleed_free <= self.body.max_misfit)

    @cached_property
    def _of_scans(self) -> tuple[Gaussian, Gaussian]:
        return self._without_and_with_bleeds(self.body.people, self.body.scan_errors)

    @cached_property
    def _of_changes(self) -> tuple[Gaussian, Gaussian]:
        return self._without_and_with_bleeds(self.body.drifts, self.body.change_errors)

    @cached_property
    def _electrode_errors(self) -> Reals:
        """(electrodes, 3, coordinates), on the principal axes."""
        return self._of_changes[1].rotated(self.space.errors[:3].transpose(2, 0, 1))

    def _without_and_with_bleeds(self, table: bytes, errors: tuple[float, ...]) -> tuple[Gaussian, Gaussian]:
        space, body = self.space, self.body
        root = np.c_[space.of_pairs(body.rows(table)), space.usual_errors(errors), 0.1 * space.typical]
        return Gaussian(root), Gaussian(np.c_[root, space.of_pairs(body.rows(body.bleeds))])
