"""A device's figures, and their plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from stroke_eit.arrays import Reals
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.simulation.design.injections import Pairs, numbered_pairs, propose, with_injections
from stroke_eit.training.simulation.design.observer import (
    DEPTHS_MM,
    VOLUMES_ML,
    Bleeds,
    Observer,
    auc_30_ml,
    other_heads,
    smallest_ml,
)
from stroke_eit.training.simulation.devices import pattern_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODES = {
    "single": "one scan",
    "two_frequency": "two frequencies",
    "change": "against a baseline",
    "no_drift": "baseline, no drift",
}
Volumes = list[float | None]


class Proposal(msgspec.Struct, frozen=True):
    injections: Pairs
    """(source, sink), as the profile numbers the electrodes."""
    sense_skip: int | None
    """What the profile needs beside them, to sense as it did."""
    smallest_ml: Volumes
    """Against a baseline, at each depth."""
    better: bool
    """False if the search found nothing better, so that these are the profile's own injections."""


class Design(msgspec.Struct, frozen=True):
    """What one device could see at best. A volume is None where even 100 mL would be missed."""

    profile: str
    electrodes: int
    channels: int
    """At one frequency, without those that sense on a driven electrode."""
    snr_db: float
    depths_mm: tuple[int, ...]
    smallest_ml: dict[str, Volumes]
    """By mode, at each depth: the median over the sites."""
    worst_ml: dict[str, Volumes]
    """The same at the least favourable site."""
    auc_30_ml: dict[str, float]
    """By mode, at the median site. It tells devices apart where none could be sure of any bleed."""
    proposal: Proposal


def designs(profiles: Sequence[tuple[str, Profile]], snr_db: float, heads: int) -> list[Design]:
    patterns = [_scored(profile) for _, profile in profiles]
    return [
        _design(name, profile, pattern, others, snr_db)
        for (name, profile), pattern, others in zip(
            profiles, patterns, other_heads(patterns, heads), strict=True
        )
    ]


def _scored(profile: Profile) -> Pattern:
    """The channels that sense on no driven electrode, at the lowest frequency and the highest."""
    pattern = pattern_of(replace(profile, hz=profile.hz and tuple({min(profile.hz), max(profile.hz)})))
    return pattern.select(~pattern.senses_driven)


def _design(
    name: str, profile: Profile, pattern: Pattern, others: dict[float, Reals], snr_db: float
) -> Design:
    bleeds, highest = Bleeds.under(pattern), pattern.frequencies[-1]
    observer = Observer(bleeds, pattern.select(pattern.hz == highest), snr_db)
    modes = {"single": observer.from_one_scan(others)}
    if len(pattern.frequencies) > 1:
        modes["two_frequency"] = Observer(bleeds, pattern, snr_db).from_one_scan(others)
    modes |= {"change": observer.against_baseline(), "no_drift": observer.without_drift()}
    found = {mode: smallest_ml(separations) for mode, separations in modes.items()}

    injections = propose(profile, observer)
    best = with_injections(replace(profile, hz=(highest,)), pattern.electrodes, injections)
    rival = Observer(bleeds, _scored(best), snr_db)
    rival.noise = max(rival.noise, observer.noise)  # smaller readings would not make the front end quieter
    proposed = rival.against_baseline()
    better = bool(np.log(proposed / modes["change"]).mean() > 1e-6)
    if not better:
        injections, proposed = numbered_pairs(observer.pattern), modes["change"]
    return Design(
        name,
        pattern.electrodes,
        observer.pattern.channels,
        snr_db,
        DEPTHS_MM,
        {mode: _volumes(np.median(ml, axis=1)) for mode, ml in found.items()},
        {mode: _volumes(ml.max(axis=1)) for mode, ml in found.items()},
        {mode: round(auc_30_ml(separations), 3) for mode, separations in modes.items()},
        Proposal(injections, best.sense_skip, _volumes(np.median(smallest_ml(proposed), axis=1)), better),
    )


def _volumes(ml: Reals) -> Volumes:
    return [float(f"{each:.3g}") if np.isfinite(each) else None for each in ml]


def figure(designs: Sequence[Design]) -> "Figure":
    """A panel for each mode, with a line for each device."""
    from matplotlib.figure import Figure

    modes = [mode for mode in MODES if any(mode in each.smallest_ml for each in designs)]
    drawn = Figure((3.4 * len(modes), 4.4), layout="constrained")
    panels = drawn.subplot_mosaic([[*modes]], sharex=True, sharey=True)
    for k, design in enumerate(designs):
        depths, colour = np.add(DEPTHS_MM, 1.2 * k - 0.6 * (len(designs) - 1)), f"C{k}"
        for mode, volumes in design.smallest_ml.items():
            ml, label = np.array(volumes, float), design.profile.replace("$", r"\$")
            panels[mode].semilogy(depths, ml, "o-", color=colour, label=label if mode == "change" else None)
            panels[mode].plot(depths, np.where(np.isnan(ml), VOLUMES_ML[-1], np.nan), "^", color=colour)
        panels["change"].plot(depths, np.array(design.proposal.smallest_ml, float), ":", color=colour)
    panels["change"].plot([], [], ":", color="0.4", label="with the proposed injections")
    panels["change"].plot([], [], "^", color="0.4", label=f"over {VOLUMES_ML[-1]} mL")
    for mode, panel in panels.items():
        panel.set(
            title=MODES[mode].capitalize(), xlabel="depth under the brain's surface, mm", xticks=DEPTHS_MM
        )
        panel.grid(alpha=0.25, which="both")
    panels[modes[0]].set_ylabel("smallest bleed, mL")
    panels[modes[0]].yaxis.set_major_formatter("{x:g}")
    drawn.legend(loc="outside lower center", ncols=4, frameon=False)
    drawn.suptitle(f"What an ideal observer could see at {designs[0].snr_db:g} dB (simulated)")
    return drawn
