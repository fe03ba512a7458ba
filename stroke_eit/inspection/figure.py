"""The figure of `stroke-eit inspect --plot`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from stroke_eit.arrays import Reals
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.inspection.survey import (
    Course,
    Health,
    ReciprocalFit,
    electrode_health,
    known_mean,
    known_rms,
    reciprocal_fits,
)

INK, FAINT, FAULT, SECOND = "#0b4a8a", "0.6", "#c0271a", "#d98a00"
PANELS: Any = [["channels", "time", "frequency"], ["noise", "reciprocity", "head"], ["health"] * 3]
MARGINS = {"left": 0.075, "right": 0.92, "bottom": 0.05, "top": 0.93, "wspace": 0.36, "hspace": 0.34}
"""Fixed, since a layout engine would draw everything three times."""
MAX_CURVES = 300
DOTS: dict[str, Any] = {"linestyle": "", "marker": ".", "markersize": 3, "rasterized": True}


def figure(course: Course, title: str) -> Figure:
    drawn = Figure((13, 10))
    axes = drawn.subplot_mosaic(PANELS, height_ratios=[1, 1, 0.8], gridspec_kw=MARGINS)
    drawn.suptitle(title, fontweight="bold", parse_math=False)
    fits = reciprocal_fits(course)
    health, unit = (
        electrode_health(course, fits),
        "ohms" if course.current_stated else "ohms, at a guessed current",
    )
    _channels(axes["channels"], course, unit)
    _time(axes["time"], course)
    _frequency(axes["frequency"], course, unit)
    _noise(axes["noise"], course, unit)
    _reciprocity(axes["reciprocity"], fits, unit)
    _head(axes["head"], course.pattern, health)
    _health(axes["health"], course.pattern, health)
    for each in axes.values():
        _plain_logarithms(each)
    return drawn


def _plain_logarithms(axes: Axes) -> None:
    """Matplotlib's own labels are typeset as formulas, which is slow, and they crowd a short axis."""
    for axis in axes.xaxis, axes.yaxis:
        if axis.get_scale() == "log":
            decades = np.ptp(np.log10(axis.get_view_interval()))
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2 else (1,)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_locator(NullLocator())


def _absent(axes: Axes, title: str, reason: str) -> None:
    axes.set(title=title, xticks=[], yticks=[])
    axes.text(0.5, 0.5, reason, ha="center", va="center", color="0.4", transform=axes.transAxes)


def _channels(axes: Axes, course: Course, unit: str) -> None:
    mean, driven = course.mean, course.pattern.senses_driven
    number = np.arange(1, len(mean) + 1)
    for shown, colour, label in (driven, FAINT, "on a driven electrode"), (~driven, INK, None):
        axes.plot(number[shown], mean[shown], color=colour, label=label, **DOTS)
    if driven.any():
        axes.legend(fontsize="small")
    missing = np.isnan(mean).sum()
    title = f"Channels: {missing} not measured" if missing else "Channels"
    axes.set(title=title, xlabel="channel", ylabel=unit, xlim=(0, len(mean) + 1))
    axes.locator_params("x", nbins=5)


def _time(axes: Axes, course: Course) -> None:
    if course.frames < 2:
        return _absent(axes, "Against time", "There is one frame.")
    change = 100 * (course.ohms - course.mean) / _size(course)
    limit = np.percentile(np.abs(np.nan_to_num(change)), 99.5) or 1
    extent = 0, course.seconds or course.frames, 0.5, course.pattern.channels + 0.5
    image = axes.imshow(
        change.T, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", extent=extent, aspect="auto"
    )
    axes.figure.colorbar(image, label="change, % of the rms")
    axes.set(title="Against time", xlabel="seconds" if course.seconds else "frame", ylabel="channel")
    axes.set_facecolor(FAINT)
    return None


def _frequency(axes: Axes, course: Course, unit: str) -> None:
    pattern, hz = course.pattern, np.array(course.pattern.frequencies)
    if len(hz) < 2:
        return _absent(axes, "Against frequency", f"All is at {hz[0]:g} Hz." if hz[0] else "None is stated.")
    measurement = np.unique([pattern.injection, pattern.plus, pattern.minus], axis=1, return_inverse=True)[
        1
    ].ravel()
    curves = np.full((measurement.max() + 1, len(hz)), np.nan)
    curves[measurement, np.searchsorted(hz, pattern.hz)] = np.abs(course.mean)
    axes.plot(hz, curves[:: 1 + len(curves) // MAX_CURVES].T, color=FAINT, linewidth=0.3, rasterized=True)
    axes.plot(hz, known_mean(curves), "o-", color=INK, markersize=3, label="mean")
    axes.set(
        title="Against frequency", xlabel="Hz", ylabel=f"size in {unit}", xscale="log" if hz[0] else "linear"
    )
    axes.legend(fontsize="small", loc="upper right")
    return None


def _noise(axes: Axes, course: Course, unit: str) -> None:
    shown = (course.noise > 0) & (np.abs(course.mean) > 0)
    if not shown.any():
        return _absent(axes, "Noise", "It takes two frames that differ.")
    axes.loglog(np.abs(course.mean[shown]), course.noise[shown], color=INK, **DOTS)
    clear = shown & ~course.pattern.senses_driven
    decibels = 20 * np.log10(_size(course) / known_rms(course.noise[clear if clear.any() else shown]))
    axes.set(
        title=f"Noise between frames: SNR {decibels:.0f} dB", xlabel=f"size in {unit}", ylabel="rms noise"
    )
    return None


def _reciprocity(axes: Axes, fits: list[ReciprocalFit], unit: str) -> None:
    if not fits:
        return _absent(axes, "Reciprocity", "These channels cannot show it.")
    worst = max(fits, key=lambda fit: fit.misfit)
    for fit in sorted(fits, key=lambda fit: fit.misfit):
        axes.plot(fit.ohms, fit.residual, color=INK if fit is worst else FAINT, **DOTS)
    axes.axhline(0, color="0.3", linewidth=0.5)
    where = f" at worst, at {worst.hz:g} Hz" * (len(fits) > 1)
    axes.set(
        title=f"Reciprocity: misfit {worst.misfit:.1%}{where}",
        xlabel=f"measured {unit}",
        ylabel="what no passive body explains",
    )
    return None


def _head(axes: Axes, pattern: Pattern, health: Health) -> None:
    for position, (x, y) in enumerate(_seen_from_above(pattern)):
        colour = FAULT if position in health.faults else INK
        box = {"boxstyle": "round,pad=0.2", "color": colour}
        name = _name(pattern, position)
        axes.text(x, y, name, color="w", size="x-small", ha="center", va="center", bbox=box, parse_math=False)
    for x, y, word in (0, 1.2, "Nose"), (-1.35, 0, "Left"), (1.37, 0, "Right"):
        axes.text(x, y, word, ha="center", va="center", color="0.4")
    title = "Electrodes" if pattern.layout else "Electrodes, drawn as a ring"
    axes.set(title=title, xlim=(-1.45, 1.45), ylim=(-1.15, 1.3), aspect="equal")
    axes.set_axis_off()


def _health(axes: Axes, pattern: Pattern, health: Health) -> None:
    order = np.argsort(pattern.numbers)
    kinds = [("signal", health.signal, "o", INK), ("misfit", health.misfit, "s", SECOND)]
    for label, shares, marker, colour in [*kinds, ("noise", health.noise, "v", FAINT)]:
        axes.plot(100 * np.maximum(shares[order], 1e-6), marker, color=colour, label=label)
    for index, position in enumerate(order):
        if fault := health.faults.get(position):
            axes.axvspan(index - 0.5, index + 0.5, color=FAULT, alpha=0.15)
            place = axes.get_xaxis_transform()
            axes.text(index, 0.5, fault, color=FAULT, rotation=90, ha="right", va="center", transform=place)
    names = [_name(pattern, position) for position in order]
    axes.set_xticks(range(len(order)), names, size="small", rotation=90 * (len(order) > 40), parse_math=False)
    axes.set(title="Each electrode's channels", ylabel="% of the frame's rms", xlim=(-0.5, len(order) - 0.5))
    if np.isfinite(health.signal).any():
        axes.set_yscale("log")
    axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def _size(course: Course) -> float:
    """The frame's rms, without the large voltages of driven electrodes unless it has no others."""
    clear = ~course.pattern.senses_driven
    size = known_rms(course.mean[clear | ~clear.any()])
    return size if size > 0 else 1.0


def _name(pattern: Pattern, position: int) -> str:
    layout = pattern.layout
    return layout.names[position] if layout and layout.names else str(pattern.numbers[position])


def _seen_from_above(pattern: Pattern) -> Reals:
    """(electrodes, 2) in the unit disc, by angle from the crown. A reference stands aside."""
    scalp = np.arange(pattern.electrodes) != pattern.reference
    flat = np.tile([1.2, -1.0], (pattern.electrodes, 1))
    if pattern.layout:
        x, y, z = pattern.layout.array_mm[scalp].T
        radius, angle = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    else:
        radius, angle = np.ones(scalp.sum()), np.pi / 2 + 2 * np.pi * np.arange(scalp.sum()) / scalp.sum()
    flat[scalp] = (radius / radius.max() * [np.cos(angle), np.sin(angle)]).T
    return flat
