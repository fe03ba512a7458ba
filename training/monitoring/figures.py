"""The figures by which a monitor is judged, from its trials."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import beta, chi2

from stroke_eit.training.monitoring.trials import Calm, Trial


def rate(count: int, hours: float, per_hours: float) -> str:
    """With its count and 95% interval."""
    low, high = chi2.ppf(0.025, 2 * count) / 2 if count else 0, chi2.ppf(0.975, 2 * count + 2) / 2
    scale = per_hours / hours
    return f"{count * scale:.2f} ({low * scale:.2f}-{high * scale:.2f}; {count} in {hours:.0f} h)"


def share(trials: Sequence[Trial], holds: Callable[[Trial], object]) -> str:
    count, total = sum(bool(holds(each)) for each in trials), len(trials)
    if not total:
        return "-"
    low = beta.ppf(0.025, count, total - count + 1) if count else 0
    high = beta.ppf(0.975, count + 1, total - count) if count < total else 1
    return f"{count / total:.0%} ({100 * low:.0f}-{100 * high:.0f}; {count} of {total})"


def median(values: Sequence[float], digits: int = 1) -> str:
    """With its 95% interval, from the order statistics."""
    if not len(values):
        return "-"
    ranked, reach = sorted(values), 0.98 * len(values) ** 0.5
    low, high = (
        max(math.floor(len(values) / 2 - reach), 0),
        min(math.ceil(len(values) / 2 + reach), len(values) - 1),
    )
    return f"{np.median(ranked):.{digits}f} ({ranked[low]:.{digits}f}-{ranked[high]:.{digits}f})"


def calm_figures(nights: Sequence[Calm], label: str = "") -> dict[str, str]:
    hours = sum(each.hours for each in nights)
    return {
        f"False findings a day{label}": rate(sum(each.findings for each in nights), hours, 24),
        f"Technical alarms a night{label}": rate(sum(each.technical for each in nights), hours, 8),
    }


def found_figures(trials: Sequence[Trial], label: str) -> dict[str, str]:
    return {
        f"{label}: found": share(trials, lambda each: each.alarm),
        f"{label}: median mL at the alarm": median([each.alarm_ml for each in trials]),
    }


def compared_figures(trials: Sequence[Trial], label: str) -> dict[str, str]:
    full = _full_size([each for each in trials if each.full])
    medians = {
        f"{label}{name[name.index(':') :]}": figure for name, figure in full.items() if "median" in name
    }
    return found_figures(trials, label) | medians


def hour_figures(trials: Sequence[Trial]) -> dict[str, str]:
    """Of lesions that grow in an hour."""
    bleeds = [each for each in trials if _cause(each) == "bleed"]
    figures = {"Bleeds: found": share(bleeds, lambda each: each.alarm)}
    for label, some in [
        ("Lobar bleeds", [each for each in bleeds if not each.site.deep]),
        ("Deep bleeds", [each for each in bleeds if each.site.deep]),
        ("Displacing bleeds", [each for each in bleeds if each.site.kind == "displacing"]),
        ("Ischemia", [each for each in trials if _cause(each) == "ischemia"]),
    ]:
        figures |= found_figures(some, label)
    found = [each for each in trials if each.alarm]
    return figures | {
        "Findings with the right cause": share(found, lambda each: _announced(each) == _cause(each)),
        "Bleeds announced as ischemia": share(bleeds, lambda each: _announced(each) == "ischemia"),
        **_full_size([each for each in bleeds if each.full]),
    }


def _full_size(trials: Sequence[Trial]) -> dict[str, str]:
    places, factors, onsets, covered, sided = [], [], [], set(), set()
    for each in trials:
        full = each.full
        assert full and full.position_mm and full.volume_interval_ml and full.since_seconds is not None
        places.append(math.dist(full.position_mm, each.site.centre_mm))
        factors.append(math.exp(abs(math.log(max(full.volume_ml or 0, 0.1) / each.added_ml))))
        onsets.append(abs(full.since_seconds - each.growth.start_seconds) / 60)
        if full.volume_interval_ml[0] <= each.added_ml <= full.volume_interval_ml[1]:
            covered.add(id(each))
        if full.position_mm[0] * each.site.centre_mm[0] > 0:
            sided.add(id(each))
    return {
        "At full size: median error of place, mm": median(places),
        "At full size: right side": share(trials, lambda each: id(each) in sided),
        "At full size: median factor on the volume": median(factors, 2),
        "At full size: volume within its interval": share(trials, lambda each: id(each) in covered),
        "At full size: median error of onset, min": median(onsets),
    }


def _cause(trial: Trial) -> str:
    return "ischemia" if trial.site.kind == "ischemia" else "bleed"


def _announced(trial: Trial) -> str | None:
    return trial.alarm.cause if trial.alarm else None
