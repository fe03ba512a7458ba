"""One page: the traces with their marks, the scalp map, the bands, the correlations and a model's answer."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from stroke_eit.companions.eeg.artefacts import BLOCK_S, Artefacts, find_artefacts
from stroke_eit.companions.eeg.bands import BANDS, WAVE_HZ, Spectrum
from stroke_eit.companions.eeg.electrodes import referential
from stroke_eit.companions.eeg.recording import MICROVOLT, EegRecording, Signals, Span
from stroke_eit.companions.eeg.report import MIN_SECONDS
from stroke_eit.companions.eeg.spikes import events_outside
from stroke_eit.companions.eeg.waves import cross_correlations
from stroke_eit.companions.model import CompanionModel, in_words
from stroke_eit.errors import InputError

DEFAULT_S, MAX_S, CONTEXT_S = 10, 600, 10
MAX_LABELS = 40
HEAD = 1.25
SHADES = {"eye": "tab:cyan", "muscle": "tab:red", "movement": "tab:purple", "flat": "tab:gray"}
MARKS = {"spike": "v", "polyspike": "D", "spike_and_wave": "o", "polyspike_and_wave": "s"}


def plot(
    recording: EegRecording,
    model: CompanionModel | None,
    span: Span | None = None,
    mapped: Span | None = None,
) -> Figure:
    recording.need_channels()
    start, end = span or ((max(mapped[0] - DEFAULT_S / 2, 0), None) if mapped else (0, None))
    end = min(end or start + DEFAULT_S, recording.seconds)
    recording.during((start, end))
    if end - start > MAX_S or recording.seconds < MIN_SECONDS:
        raise InputError(f"a plot needs {MIN_SECONDS:g} s of recording, and shows at most {MAX_S} s")
    # The filters and the spikes' background need some signal on each side.
    context = recording.during((max(start - CONTEXT_S, 0), end + CONTEXT_S))
    spectrum = Spectrum(context.volts / np.float32(MICROVOLT), context.hz)
    waves, names = spectrum.waves(), recording.names
    times = context.start + (np.arange(waves.shape[1]) + 0.5) / WAVE_HZ
    shown, unit = (times >= start) & (times <= end), "µV" if recording.has_unit else "units"
    if shown.sum() < WAVE_HZ / 4:
        raise InputError("a plot shows at least a quarter of a second")

    figure = Figure(figsize=(14, 9), dpi=130)
    margins = {"left": 0.06, "right": 0.97, "bottom": 0.06, "top": 0.91, "wspace": 0.14, "hspace": 0.36}
    axes = figure.subplot_mosaic(
        [["traces", "map"], ["traces", "pairs"], ["bands", "powers"]],
        width_ratios=[2.6, 1],
        gridspec_kw=margins,
    )
    spacing = _stack(axes["traces"], times[shown], waves[:, shown], names, unit)
    _mark(axes["traces"], waves, find_artefacts(context, waves), context.start, spacing)
    bands = np.array([spectrum.filtered(spectrum.gain(band))[:, shown] for band in BANDS])
    largest = int(waves[:, shown].std(axis=1).argmax())
    _stack(axes["bands"], times[shown], bands[:, largest], tuple(BANDS), f"{unit} in {names[largest]}")
    axes["powers"].bar(list(BANDS), (bands**2).mean(axis=(1, 2)), color="0.4")
    axes["powers"].set_title(f"Power, mean of the channels ({unit}²)")
    _correlations(axes["pairs"], waves[:, shown], names)
    strongest = times[shown][waves[:, shown].std(axis=0).argmax()]
    first, last = (mapped[0], mapped[1] or end) if mapped else (strongest - 0.02, strongest + 0.02)
    if mapped and not start <= first < last <= end:
        raise InputError(f"the map's seconds must lie within those shown, {start:g} to {end:g}")
    averaged = (times >= first - 0.5 / WAVE_HZ) & (times <= last + 0.5 / WAVE_HZ)
    axes["traces"].axvspan(first, last, color="tab:orange", alpha=0.25, linewidth=0)
    _scalp(axes["map"], waves[:, averaged].mean(axis=1), names, f"Mean {unit}, {first:.2f} to {last:.2f} s")
    for axis in (axes["traces"], axes["bands"]):
        axis.set(xlim=(start, end), xlabel="seconds")
    answer = f"Whole recording: {in_words(model.predict(recording))}. " if model else ""
    figure.suptitle(f"{answer}Research use only.", parse_math=False, wrap=bool(model))
    return figure


def scalp_map(values: Signals, names: tuple[str, ...], pixels: int = 101) -> Signals | None:
    """A thin-plate spline through the electrodes, nose in the last row. None if they span no area."""
    places = referential(names)
    points = np.array(list(places.values())).reshape(-1, 2)
    if len(points) < 3 or np.linalg.matrix_rank(points - points[0], tol=1e-6) < 2:
        return None
    x, y = np.meshgrid(*[np.linspace(-HEAD, HEAD, pixels)] * 2)
    spline = RBFInterpolator(points, values[list(places)], smoothing=1e-9)
    field = spline(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    return np.where(np.hypot(x, y) <= HEAD, field, np.nan)


def _scalp(axis: Axes, values: Signals, names: tuple[str, ...], title: str) -> None:
    axis.set_axis_off()
    if (field := scalp_map(values, names)) is None:
        axis.text(
            0.5, 0.5, "A map needs three 10-10 electrodes,\noff one line and with one reference.", ha="center"
        )
        return
    places = referential(names)
    limit = np.abs(values[list(places)]).max()
    image = axis.imshow(
        field, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", extent=(-HEAD, HEAD, -HEAD, HEAD)
    )
    axis.add_patch(Circle((0, 0), HEAD, fill=False, clip_on=False))
    axis.plot([-0.15, 0, 0.15], [HEAD, HEAD + 0.15, HEAD], "k", linewidth=1)
    axis.plot(*zip(*places.values(), strict=True), "k.", markersize=3)
    axis.text(-HEAD, HEAD, "left", va="top")
    axis.set_title(title)
    axis.figure.colorbar(image, ax=axis)


def _stack(axis: Axes, times: Signals, rows: Signals, names: tuple[str, ...], unit: str) -> float:
    spacing = float(f"{np.quantile(np.ptp(rows, axis=1), 0.75):.1g}") or 1
    axis.plot(times, rows.T - spacing * np.arange(len(rows)), color="0.15", linewidth=0.6)
    if len(rows) == 1:
        axis.set_title(f"{names[0]}, in {unit}", parse_math=False)
        return spacing
    step = -(-len(names) // MAX_LABELS)
    axis.set_yticks(-spacing * np.arange(len(rows))[::step], names[::step], fontsize=8, parse_math=False)
    axis.set_title(f"{spacing:g} {unit} between lines, positive up", parse_math=False)
    return spacing


def _mark(axis: Axes, waves: Signals, artefacts: Artefacts, start: float, spacing: float) -> None:
    for kind, marked in artefacts.kinds.items():
        rows, edges = np.nonzero(np.diff(marked, prepend=False, append=False))
        if len(rows):
            first, last = start + BLOCK_S * edges.reshape(-1, 2).T
            axis.hlines(-spacing * rows[::2], first, last, SHADES[kind], alpha=0.3, linewidth=6, label=kind)
    events = events_outside(artefacts, waves)
    for kind, mark in MARKS.items():
        if places := [(start + event.seconds, -spacing * row) for row, event in events if event.kind == kind]:
            axis.plot(*np.transpose(places), mark, fillstyle="none", label=kind.replace("_", " "))
    if events or artefacts.marked.any():
        axis.legend(loc="upper right", fontsize=8)


def _correlations(axis: Axes, waves: Signals, names: tuple[str, ...]) -> None:
    if len(names) == 1:
        axis.set_axis_off()
        return
    correlations = cross_correlations(waves)
    image = axis.imshow(correlations[len(correlations) // 2], "RdBu_r", vmin=-1, vmax=1)
    step = -(-2 * len(names) // MAX_LABELS)
    axis.set_xticks(range(len(names))[::step], names[::step], fontsize=6, rotation=90, parse_math=False)
    axis.set_yticks(range(len(names))[::step], names[::step], fontsize=6, parse_math=False)
    axis.set_title("Correlation")
    axis.figure.colorbar(image, ax=axis)
