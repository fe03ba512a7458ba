"""EEG: signal measures, spikes, and classifiers that tell a seizure from other activity."""

import math
from pkgutil import resolve_name
from typing import Any

import click

from stroke_eit.companions.declaration import Case, Companion, Method
from stroke_eit.companions.eeg import windows
from stroke_eit.companions.eeg.features import feature_rows
from stroke_eit.companions.eeg.reading import is_recording, read_recording
from stroke_eit.companions.eeg.recording import MAX_HZ, MIN_HZ, Recording, Span

BONN_CLASSES = ("healthy", "healthy", "interictal", "interictal", "seizure")
BONN_LABELS = ("abcde", "zonfs", ("a_z", "b_o", "c_n", "d_f", "e_s"))


def _read(case: Case, **options: Any) -> Recording:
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


def _on_features(name: str) -> Method:
    return Method(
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
    doubt=windows.doubt,
    methods={
        **{name: _on_features(name) for name in ("logistic", "svm", "forest")},
        "backprop": Method(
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
        click.Option(["--rate"], type=_rate, metavar="HZ", help="For text that states no sampling rate."),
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
    known_classes=[dict(zip(labels, BONN_CLASSES, strict=True)) for labels in BONN_LABELS],
)
