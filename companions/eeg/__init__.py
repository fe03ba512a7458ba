"""EEG: signal measures, spikes, and classifiers that tell a seizure from other activity."""

import math
from pkgutil import resolve_name
from typing import Any

import click

from stroke_eit.companions.declaration import Case, Companion, CompanionMethod, PublicSet
from stroke_eit.companions.eeg import windows
from stroke_eit.companions.eeg.features import feature_rows
from stroke_eit.companions.eeg.reading import is_recording, read_recording
from stroke_eit.companions.eeg.recording import MAX_HZ, MIN_HZ, EegRecording, Span, volts_per
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.columns import Column

BONN_CLASSES = ("healthy", "healthy", "interictal", "interictal", "seizure")
BONN_LABELS = ("abcde", "zonfs", ("a_z", "b_o", "c_n", "d_f", "e_s"))
BONN_READING: dict[str, float | str] = {"rate": 173.61, "unit": "uV"}
RATE_COLUMN = Column(
    "sample_rate",
    " ".join(
        f"{name}{unit}"
        for name in ("samplerate", "samplingrate", "samplingfrequency", "fs", "sfreq")
        for unit in ("", "hz")
    )
    + " hz",
)


def _read(case: Case, **options: Any) -> EegRecording:
    """A list may give each file its own rate and unit."""
    (row,) = case.columns
    if rate := row.get(RATE_COLUMN.name) or row.get("rate") or row.get("rate_hz") or row.get("rate (hz)"):
        try:
            options["rate"] = _rate(rate)
        except ValueError as error:
            raise InputError(f"the list gives it the rate {rate!r}: {error}") from error
    if volts_per(unit := row.get("unit") or row.get("units") or ""):
        options["unit"] = unit
    return read_recording(case.path, **options)


def _number(text: str) -> float:
    if not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"{text} is not a finite number")
    return value


def _rate(text: str) -> float:
    if not MIN_HZ <= (hz := _number(text)) <= MAX_HZ:
        raise ValueError(f"give {MIN_HZ} to {MAX_HZ} samples a second")
    return hz


def _span(text: str) -> Span:
    start, colon, end = text.partition(":")
    span = _number(start or "0"), _number(end) if end else None
    if (
        not colon
        or not 0 <= span[0] < (1e9 if span[1] is None else min(span[1], 1e9))
        or (span[1] or 0) > 1e9
    ):
        raise ValueError("give A:B in seconds with A below B, such as 10:20")
    return span


def _names(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def _on_features(name: str) -> CompanionMethod:
    return CompanionMethod(
        inputs=feature_rows,
        fit=f"{__name__}.classifiers:{name}",
        pool=windows.by_stretch,
        batch=64,
        candidate=True,
    )


COMPANION = Companion(
    name="eeg",
    takes=is_recording,
    read=_read,
    conditions=windows.conditions,
    advice=windows.advice,
    doubt=windows.doubt,
    describe=feature_rows,
    columns=[RATE_COLUMN],
    methods={
        **{name: _on_features(name) for name in ("logistic", "svm", "forest")},
        "backprop": CompanionMethod(
            inputs=windows.network_rows,
            examples=windows.network_examples,
            fit=f"{__name__}.backprop:fit",
            pool=windows.network_by_stretch,
            batch=windows.STRETCH,
            paper=True,
        ),
    },
    plot=lambda *given, **options: resolve_name(f"{__name__}.plot:plot")(*given, **options),
    measure=lambda *given, **options: resolve_name(f"{__name__}.report:report")(*given, **options),
    options=[
        click.Option(["--channels"], callback=_names, metavar="A,B,...", help="[default: every EEG channel]"),
        click.Option(["--rate"], type=_rate, metavar="HZ", help="For files that state none, or several."),
        click.Option(["--variable"], metavar="NAME", help="For MATLAB files with several arrays."),
        click.Option(
            ["--unit"],
            type=click.Choice(["uV", "mV", "V"], case_sensitive=False),
            help="For files that state none.",
        ),
    ],
    measure_options=[
        click.Option(["--span"], type=_span, metavar="A:B", help="In seconds.  [default: all]"),
    ],
    plot_options=[
        click.Option(["--span"], type=_span, metavar="A:B", help="In seconds.  [default: the first ten]"),
        click.Option(
            ["--map", "mapped"],
            type=_span,
            metavar="A:B",
            help="The seconds that the scalp map averages.  [default: the span's strongest moment]",
        ),
    ],
    positive=("seizure", "seizures", "ictal"),
    public_sets=[
        PublicSet("the Bonn sets", dict(zip(labels, BONN_CLASSES, strict=True)), BONN_READING)
        for labels in BONN_LABELS
    ],
)
