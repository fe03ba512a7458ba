"""How well each lesion, and each fault of one electrode, explains the bins.

For a signature s and readings x of covariance C, the score s' C^-1 x and the information s' C^-1 s say
all there is to say: the volume is their ratio, and its variance is one over the information.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Indices, Mask, Reals, Singles
from stroke_eit.edge.imaging.model import FAULTS, Model, Whitened
from stroke_eit.edge.imaging.tables import WANDER_SECONDS, Tables
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.monitoring.state import QUIETEST, Bin, Setup

TURNED, UNTURNED = 4.0, 1e-3
"""The variance of a turn, over the tables', between bins with a jump between them and without."""
JUMP_TURN, JUMP_ELECTRODE, JUMP_ANY = 30.0, 36.0, 6.0
"""A bin jumped if it strays so far like a turn or like one electrode (chi-square), or in any way (sd)."""
MOST_MASKS = 3
MEDIAN_SQUARE = 0.455
"""Of a standard normal variable."""
HALF_HOUR = 1800.0
FINEST, FINEST_SECONDS = 0.002, 60.0
"""The noise of a second's mean counts as at least this share of the rms, and that of a comparison as at least
that of so many seconds. In quieter data, what the tables miss of a head would pass for a lesion."""


class Evidence(NamedTuple):
    """Each row is one way in which a change may have come about. Columns are those of `Model.signatures`."""

    score: Singles
    information: Singles
    chi_square: Singles
    """(rows,): of a change that is free in every component."""
    freedom: int


class Ramps(NamedTuple):
    evidence: Evidence
    """Of a change that has grown evenly since each onset, by its size now."""
    onsets: Reals
    jumped: bool
    """Whether the latest bin broke with those before it. If so, `evidence` means nothing."""
    wander: float
    """The variance of the wander that the bins show, over the usual."""


class Walk(NamedTuple):
    """Over a few hours the wander is as good as a random walk, which a scalar Kalman filter follows."""

    model: Model
    seconds: Reals
    readings: Singles
    """(bins, components)"""
    white: Reals
    counted: Reals
    """(bins,): the variance of the white noise, as it is and as it is counted."""
    drift: Reals
    """(bins - 1, components): the variance of each step."""
    cut: Mask
    """(bins - 1,): whether that step was a jump."""


class Models:
    """A patient's models, one for each set of channels that is read."""

    def __init__(self, tables: Tables, setup: Setup) -> None:
        self.tables, self.setup = tables, setup
        self.finest = FINEST**2 * setup.square_ohms
        """The least variance of a second's mean, in square ohms."""
        self._model = lru_cache(8)(self._build)
        self._placed = lru_cache(128)(self._place)

    def model(self, kept: Mask) -> Model:
        return self._model(kept.tobytes())

    def difference(self, before: Bin, after: Bin, wander: float) -> tuple[Model, Whitened, Singles]:
        """The model of the channels that both bins have, and the noise and the change of its components."""
        model, white = self.model(np.isfinite(after.ohms - before.ohms)), before.variance + after.variance
        gain = 1.0
        if before.segment != after.segment:  # the covariance allows for a small step of gain, not a large one
            gain = np.nansum(after.ohms * before.ohms) / np.nansum(before.ohms**2 * np.isfinite(after.ohms))
        change = model.components(after.ohms / gain) - model.components(before.ohms)
        if before.start == before.end:
            # A lone frame's noise was judged with the device's fixed errors, which a difference is rid of.
            quietest = change[np.argsort(model.wander)[: len(change) // 2]]
            white = min(white, (np.median(quietest**2) / MEDIAN_SQUARE + QUIETEST**2) / model.white)
        covariance = model.covariance(
            max(white, self.finest / FINEST_SECONDS),
            after.seconds - before.seconds,
            after.movements - before.movements,
            wander,
            UNTURNED if before.segment == after.segment else TURNED,
        )
        return model, covariance, change

    def compare(self, before: Bin, after: Bin, wander: float) -> Evidence:
        """A change of any course between two bins."""
        model, covariance, change = self.difference(before, after, wander)
        solved = covariance.solve(change)
        score, information = solved @ model.signatures, model.information(covariance)
        return Evidence(score[None], information[None], np.array([change @ solved]), len(change))

    def ramps(self, bins: Sequence[Bin], onsets: Reals, wander: float) -> Ramps:
        """Segments are independent, so the evidence of those that read different channels simply adds."""
        groups: dict[bytes, list[Bin]] = {}
        for each in reversed(bins):
            mask, _ = self._placed(each)
            if mask in groups or len(groups) < MOST_MASKS:
                groups.setdefault(mask, []).insert(0, each)
        latest, *earlier = (
            _ramps(self._walk(mask, group), onsets, bins[-1].end, wander) for mask, group in groups.items()
        )
        parts = [latest.evidence, *(each.evidence for each in earlier)]
        score, information, chi_square, _ = zip(*parts, strict=True)
        total = Evidence(
            reduce(np.add, score), reduce(np.add, information), np.max(chi_square, axis=0), parts[0].freedom
        )
        return latest._replace(evidence=total)

    def likeliest_turn(self, bins: Sequence[Bin], wander: float) -> tuple[int, float]:
        """Of one segment's bins, the first after the movement that was most like a turn, and its log odds."""
        rows = 1 + np.flatnonzero(np.diff([each.movements for each in bins]) >= 0.5)
        if not len(rows):
            return 0, -np.inf
        walk = self._walk(self._placed(bins[-1])[0], bins)
        steps, turn = (np.arange(len(bins))[:, None] >= rows).astype(float), walk.model.turn
        score, information, _, _ = _filter(walk.readings, walk.white, wander * walk.drift, walk.cut, steps)
        root = np.linalg.cholesky(np.eye(turn.shape[1]) + (turn.T * information[:, None]) @ turn)
        fit = np.square(np.linalg.solve(root, (score @ turn)[..., None])).sum(axis=(1, 2))
        log_odds = fit / 2 - np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
        return int(rows[log_odds.argmax()]), float(log_odds.max())

    def visible_ml(self, bins: Sequence[Bin], wander: float) -> float:
        """The sd of a deep bleed's volume after half an hour, if the noise stays as it is in `bins`."""
        model = self._model(self._placed(bins[-1])[0])
        span = bins[-1].end - bins[0].start + 1
        white = model.white * max(span / sum(1 / each.variance for each in bins), self.finest)
        drift = 2 * model.wander * HALF_HOUR / WANDER_SECONDS + 2 * model.settle
        weights = (1 / (wander * drift + 5 * white / HALF_HOUR)).astype(np.float32)
        return float((weights @ model.deep) ** -0.5)

    def _build(self, mask: bytes) -> Model:
        return Model(self.tables, self.setup.pattern, self.setup.origin, np.frombuffer(mask, bool))

    def _place(self, each: Bin) -> tuple[bytes, Singles]:
        mask = np.isfinite(each.ohms).tobytes()
        return mask, self._model(mask).components(each.ohms)

    def _walk(self, mask: bytes, bins: Sequence[Bin]) -> Walk:
        model = self._model(mask)
        variance, start, seconds, end, movements, segment = np.array(
            [
                (each.variance, each.start, each.seconds, each.end, each.movements, each.segment)
                for each in bins
            ]
        ).T
        # Two means of a random walk differ less than its values at their middles.
        apart = np.maximum(np.diff(seconds) - ((end - start)[1:] + (end - start)[:-1]) / 8, 0)
        drift = np.outer(2 * apart / WANDER_SECONDS, model.wander) + np.outer(
            np.diff(movements), model.settle
        )
        readings = np.array([self._placed(each)[1] for each in bins])
        counted = np.maximum(variance, self.finest / (end - start + 1)) * model.white
        return Walk(model, seconds, readings, variance * model.white, counted, drift, np.diff(segment) != 0)


def _ramps(walk: Walk, onsets: Reals, now: float, wander: float) -> Ramps:
    model, seconds, readings, white, counted, drift, cut = walk
    growth = np.maximum(seconds[:, None] - onsets, 0) / np.maximum(now - onsets, 1e-3)
    score, information, surprise, weights = _filter(readings, counted, wander * drift, cut, growth)
    if (counted > white).any():  # a jump is no alarm, so it may be looked for in all the detail there is
        _, _, surprise, weights = _filter(readings, white, wander * drift, cut, np.empty((len(white), 0)))

    jumped = len(cut) > 0 and not cut[-1] and _is_jump(model, surprise, weights)
    chi_square = (score**2 / (information + 1e-20)).sum(axis=1)
    evidence = Evidence(score @ model.signatures, information @ model.squares, chi_square, len(weights))
    return Ramps(evidence, onsets, jumped, _wander(readings[-17:], white[-17:], drift[-16:]))


@kernel
def _filter(
    readings: Singles, white: Reals, drift: Reals, cut: NDArray[np.bool_], growth: Reals
) -> tuple[Singles, Singles, Singles, Singles]:
    """Filter the readings and each course of growth alike. Their innovations are then independent.

    Also gives the last bin's innovation, and one over its variance.
    """
    shape = growth.shape[1], readings.shape[1]
    score, information = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    grown = np.zeros(shape, np.float32)
    level, doubt = np.zeros(shape[1], np.float32), np.zeros(shape[1])
    surprise, weight, gain = np.zeros_like(level), np.zeros_like(level), np.zeros_like(level)
    for row in range(len(readings)):
        afresh = row == 0 or cut[row - 1]
        for k in range(shape[1]):
            ahead = 0.0 if afresh else doubt[k] + drift[row - 1, k]
            weight[k] = 0.0 if afresh else 1 / (ahead + white[row])
            gain[k] = 1.0 if afresh else ahead * weight[k]
            surprise[k] = readings[row, k] - level[k]
            level[k] += gain[k] * surprise[k]
            doubt[k] = gain[k] * white[row]
        for onset in range(shape[0]):
            size = np.float32(growth[row, onset])
            if size > 0:
                for k in range(shape[1]):
                    expected = size - grown[onset, k]
                    score[onset, k] += expected * surprise[k] * weight[k]
                    information[onset, k] += expected * expected * weight[k]
                    grown[onset, k] += gain[k] * expected
    return score, information, surprise, weight


def _is_jump(model: Model, surprise: Singles, weights: Singles) -> bool:
    solved, turn = surprise * weights, model.turn[:, :3]
    along = solved @ turn
    like_turn = along @ np.linalg.solve(np.eye(3) + (turn.T * weights) @ turn, along)
    faults = slice(-FAULTS * model.tables.electrodes, None)
    like_electrode = (solved @ model.signatures[:, faults]) ** 2 / (
        weights @ model.squares[:, faults] + 1e-20
    )
    in_any_way = (solved @ surprise - len(solved)) / (2 * len(solved)) ** 0.5
    return bool(like_turn > JUMP_TURN or like_electrode.max() > JUMP_ELECTRODE or in_any_way > JUMP_ANY)


def _wander(readings: Singles, white: Reals, drift: Reals) -> float:
    """Each step between bins gives an estimate. Their median ignores jumps, and starts from the usual."""
    noise = (white[1:] + white[:-1])[:, None]
    weights = drift / (drift + noise) ** 2
    excess = (weights * (np.diff(readings, axis=0) ** 2 - noise)).sum(axis=1)
    estimates = sorted([1.0, 1.0, *(excess / ((weights * drift).sum(axis=1) + 1e-30)).tolist()])
    return max(estimates[len(estimates) // 2], 1.0)


def onset_rows(count: int) -> Indices:
    """Bins widen with age, so every third gives onsets that are each about half as old again."""
    return np.arange(max(count - 3, 0), -1, -3)
