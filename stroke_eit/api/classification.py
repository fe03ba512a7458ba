"""Classifying from Python."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.verdicts.bundle import find_bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import Side, Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile, load_profile

Recording = str | os.PathLike[str] | Frame | Iterable[Frame]


def classify(
    recording: Recording,
    model: str | Path = DEFAULT_MODEL,
    reference: Recording | None = None,
    profile: Profile | str | Path | None = None,
    weak_side: Side | None = None,
    runtime: str = "onnxruntime",
) -> Verdict:
    """One verdict for a recording.

    Parameters
    ----------
    recording
        A file's path, one `Frame`, or any iterable of frames.
    model
        "head" (a belt of 16 electrodes), "cap", "tank", "disc", or the path of a bundle.
    reference
        The baseline: an earlier recording of the same head or tank. The verdict is then about the change.
    profile
        The device's `Profile`, or the path of its TOML file.
    weak_side
        "left" or "right": the weak side of the body.
    runtime
        "onnxruntime", "litert" or "tflite-runtime".

    Returns
    -------
    Verdict
        Unsound data give `bad_signal`. Only the field `bleed_excluded` rules out a bleed.

    Raises
    ------
    InputError
        If a file, the profile or the model cannot be read.

    Examples
    --------
    >>> stroke_eit.classify("metal.csv", model="tank", reference="empty.csv").verdict
    'bleed'
    """
    if weak_side not in ("left", "right", None):
        raise InputError(f"weak_side is 'left', 'right' or None, not {weak_side!r}")
    profile = load_profile(Path(profile)) if isinstance(profile, str | Path) else profile or Profile()
    path = find_bundle(model)
    classifier = _classifier(path.resolve(), path.stat().st_mtime_ns, runtime, profile.subject)
    before = None if reference is None else classifier.baseline_or_fault(_frames(reference, profile))
    return classifier.classify(_frames(recording, profile), before, weak_side)


@lru_cache(4)
def _classifier(path: Path, modified: int, runtime: str, subject: str) -> Classifier:
    return Classifier(load_bundle(path), runtime, subject)


def _frames(recording: Recording, profile: Profile | None) -> Iterable[Frame]:
    if isinstance(recording, str | os.PathLike):
        return read(recording, profile)
    return [recording] if isinstance(recording, Frame) else recording
