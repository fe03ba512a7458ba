"""A round tank of water, fitted with resistive objects alone and then with conductive ones too."""

from functools import cached_property

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.physics import inclusions
from stroke_eit.edge.physics.check import Check, Evidence, Tolerances, drifted
from stroke_eit.edge.physics.linear import Gaussian, Space, explained_by
from stroke_eit.edge.physics.population import PopulationBody
from stroke_eit.edge.physics.pursuit import left_over
from stroke_eit.edge.scans.disc import depth_impedance, electrode_angles, uniform_impedance
from stroke_eit.firmware_interface.pattern import Pattern

DEEP = (
    "the data fit an empty tank that is much deeper than its electrodes: lower the water, or use a baseline"
)
SQUEEZED = "the data fit a tank whose wall is out of round: free the wall, and take a new baseline"
HEAD = "a head explains the data better than a tank does: use the head model"


class TankBody(Tolerances, frozen=True, kw_only=True, tag="tank"):
    """A scale of 1 is a tank whose conductivity times depth is 1 S. Energies are chi-squares."""

    scale: tuple[float, float] = (0.5, 1e5)
    scan_errors: tuple[float, ...] = (0.01, 0.01, 0.01, 0.1)
    change_errors: tuple[float, ...] = (0.0015, 0.0015, 0.0015, 0.015)
    scan_floor: float = 0.003
    change_floor: float = 0.0003
    max_misfit: float = 3.0
    object_error: float = 0.03
    """The share of the objects' own signal that simple shapes may miss."""
    object_sd: float = 0.2
    shapes: int = 16
    """The most that one fit may use."""
    dimensions: int = 72
    slack: tuple[float, float] = (20.0, 0.005)
    """Fits are alike if they differ by no more than this energy, and this share of the signal's."""
    bleed_ratio: float = 2.5
    """Conductive objects are needed if they make the fit this much better, and so are resistive ones."""
    max_left_over: tuple[float, float] = (100.0, 0.06)
    alone: float = 0.6
    """A disturbance is the cause if it explains this share of the signal, and as much as any one object."""
    head: PopulationBody | None = None
    """A head looks much like a lined tank, so only a model of each can tell them apart."""
    head_misfit: tuple[float, float] = (1.5, 1.1)
    """The data are a head's if its misfit is below the first, and below the second times a tank's."""

    def check(self, pattern: Pattern) -> "TankCheck":
        return TankCheck(self, pattern)


class TankModel:
    """How an empty tank and its device may vary, and the shapes that objects add: plastic first, then metal.

    Objects are fitted along the few `axes` in which tanks differ most.
    """

    def __init__(self, body: TankBody, empty: Reals, plastic: Reals, metal: Reals, floor: float) -> None:
        self.body, self.floor, self.plastics = body, floor, plastic.shape[1]
        self.filled = Gaussian(np.c_[empty, body.object_sd * plastic])
        leading = self.filled.rotated(np.eye(len(empty)))[:, -body.dimensions :]
        self.empty = Gaussian(leading.T @ empty)
        self.axes = self.empty.rotated(leading)
        self.shapes = np.ascontiguousarray(self.axes.T @ np.c_[plastic, metal], np.float32)


class Fit:
    """One signal, in standard deviations of an empty tank. Each part is worked out when it is asked for."""

    def __init__(self, model: TankModel, row: Reals, noise: float, channels: int) -> None:
        self._model, self._body, self._row = model, model.body, row
        self._noise = (noise**2 + model.floor**2 + model.body.object_error**2 * (row @ row) / channels) ** 0.5
        self._sd = model.empty.sd(self._noise)
        self._target = row @ model.axes / self._sd
        self._whole = float(self._target @ self._target)
        self._slack = self._body.slack[0] + self._body.slack[1] * self._whole

    @property
    def misfit(self) -> float:
        """To a tank with anything at all in it."""
        return self._model.filled.misfit(self._row[None], np.array([self._noise])).item()

    @property
    def sparse_misfit(self) -> float:
        """To a tank with a few objects: between that with plastic alone, and that with metal too."""
        return (self._with_plastic * self._with_metal) ** 0.25 / len(self._target) ** 0.5

    @property
    def bleed_free(self) -> bool:
        (least, share), left, slack = self._body.max_left_over, self._with_plastic, self._slack
        if left > least + share * self._whole:
            return False
        return left < slack or left + slack <= self._body.bleed_ratio * (self._with_metal + slack)

    def cause(self, groups: Reals) -> int | None:
        """Which of the (groups, k, coordinates) explains the signal by itself, if any does."""
        rotated = groups.reshape(-1, len(self._row)) @ self._model.axes / self._sd
        explained = explained_by(rotated.reshape(*groups.shape[:2], -1), self._target)
        if explained.max() < max(self._body.alone * self._whole, self._slack):
            return None
        best_object = np.max(self._target.astype(np.float32) @ self._shapes) ** 2
        if explained.max() <= 0.95 * best_object:
            return None
        # Plastic against the wall looks much like a fault of the electrode beside it.
        rather_plastic = self._whole - explained.max() > self._body.bleed_ratio * (
            self._with_plastic + self._slack
        )
        return None if rather_plastic else int(explained.argmax())

    @cached_property
    def _shapes(self) -> Reals:
        shapes = self._model.shapes / self._sd.astype(np.float32)[:, None]
        return shapes / np.sqrt(np.einsum("ij,ij->j", shapes, shapes))

    @cached_property
    def _with_plastic(self) -> float:
        return left_over(self._shapes, self._model.plastics, self._target, self._body.shapes)

    @cached_property
    def _with_metal(self) -> float:
        return left_over(self._shapes, self._shapes.shape[1], self._target, self._body.shapes)


class TankCheck(Check):
    def __init__(self, body: TankBody, pattern: Pattern) -> None:
        n = pattern.electrodes
        super().__init__(body, space := Space(pattern, uniform := uniform_impedance(n)), "tank")
        self._body = body
        self._head = body.head.check(pattern) if body.head and body.head.electrodes == n else None
        self._plastic = space.of_pairs(np.vstack([inclusions.discs(n, 0.95), inclusions.cracks(n)]))
        self._metal = space.of_pairs(inclusions.discs(n, -0.95))

        def columns(matrices: list[Reals]) -> Reals:
            return np.column_stack([space.of_impedance(each) for each in matrices])

        moved, angles = space.of_pairs(inclusions.displacements(n)), np.outer(electrode_angles(n), [2, 3])
        self._squeezed = moved @ np.c_[np.cos(angles), np.sin(angles)]
        self._deep = columns([depth_impedance(n, height, 0.2, 0) for height in (0.5, 2)])
        self._lined = columns(inclusions.linings(n))
        widths = columns([uniform_impedance(n, coverage) - uniform for coverage in (0.15, 0.9)])
        self._build = np.c_[0.01 * moved, widths, 0.015 * self._squeezed, 0.03 * self._deep]

    def fit(self, ohms: Reals) -> Fit:
        """Of one scan's shape."""
        (row,), (noise,) = self.space.read(ohms[None] / self.space.scale(ohms))
        return Fit(self._of_scans, row - self.space.typical, noise, len(ohms))

    def _scan(self, ohms: Reals, alone: bool) -> Evidence:
        fit = self.fit(ohms[-1])
        # A deep or squeezed tank is still a tank, and what it adds cancels against a baseline.
        if alone and fit.cause(self._deep.T[None]) is not None:
            return Evidence(DEEP + "; for a head, use the head model")
        as_head = self._head.misfit(ohms[-1]) if self._head else np.inf
        if as_head < self._body.head_misfit[0] and as_head < self._body.head_misfit[1] * fit.sparse_misfit:
            return Evidence(HEAD)
        if alone and fit.cause(self._squeezed.T[None]) is not None:
            return Evidence(SQUEEZED)
        return self._misfitting(fit.misfit, "the data") or Evidence(bleed_free=alone and fit.bleed_free)

    def change(self, ohms: Reals, baseline: Reals, numbers: tuple[int, ...]) -> Evidence:
        after, before = (each[-1:] / self.space.scale(each[-1]) for each in (ohms, baseline))
        (row,), (noise,) = self.space.read(after - before)
        fit = Fit(self._of_changes, row, noise, ohms.shape[1])
        if fit.cause(self._squeezed.T[None]) is not None:
            return Evidence(SQUEEZED)
        if (electrode := fit.cause(self.space.errors[:3].transpose(2, 0, 1))) is not None:
            return drifted(electrode, numbers)
        return self._misfitting(fit.misfit, "the change since the baseline") or Evidence(
            bleed_free=fit.bleed_free
        )

    @cached_property
    def _of_scans(self) -> TankModel:
        return self._model(self._body.scan_errors, self._body.scan_floor, build=1.0, lining=0.2)

    @cached_property
    def _of_changes(self) -> TankModel:
        return self._model(self._body.change_errors, self._body.change_floor, build=0.15, lining=0.1)

    def _model(self, errors: tuple[float, ...], floor: float, build: float, lining: float) -> TankModel:
        space = self.space
        empty = np.c_[space.usual_errors(errors), build * self._build, lining * self._lined, space.typical]
        return TankModel(self._body, empty, self._plastic, self._metal, floor * space.size)
