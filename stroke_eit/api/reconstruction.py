"""A 3D picture from Python."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from stroke_eit import atomic
from stroke_eit.api.classification import Recording, _frames
from stroke_eit.api.monitoring import baseline_state, open_monitor
from stroke_eit.edge.imaging.slices import slices_png
from stroke_eit.edge.imaging.volume import Volume
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile, load_profile

WRITERS: dict[str, Callable[[Volume], bytes]] = {
    ".nii.gz": Volume.nifti,
    ".nii": partial(Volume.nifti, compressed=False),
    ".png": slices_png,
}


def reconstruct(
    recording: Recording,
    reference: Recording,
    model: str | Path = DEFAULT_MODEL,
    anatomy: str | Path | None = None,
    profile: Profile | str | Path | None = None,
    out: str | Path | None = None,
) -> Volume:
    """The change of conductivity in the brain since a baseline, positive where it rose.

    Parameters
    ----------
    recording
        A file, a frame, or frames. Of a long one, the last five still minutes are taken.
    reference
        The baseline, likewise. Of a long one, the first five still minutes are taken.
    model
        A head model's name, or its bundle's path.
    anatomy
        The patient's labelled volume, or the `.npz` that `stroke-eit anatomy` made of it.
        By default a template head is used.
    profile
        The device's profile, for files that do not describe themselves.
    out
        A `.nii.gz`, `.nii` or `.png` file to write as well.

    Returns
    -------
    Volume
        `change` is in S/m, and `affine` takes its indices to millimetres in the head frame.

    Raises
    ------
    InputError
        A file cannot be read, or the data are unsound.

    Examples
    --------
    >>> reconstruct("after.csv", "before.csv", out="change.nii.gz").peak_mm  # doctest: +SKIP
    array([-28., -24.,  16.])
    """
    write = None if out is None else _writer(Path(out))
    profile = load_profile(Path(profile)) if isinstance(profile, str | Path) else profile
    monitor = open_monitor(load_bundle(model), anatomy, profile)
    if monitor.tables is None:
        name = monitor.classifier.bundle.manifest.name
        raise InputError(f"the {name} model has no head to draw in: `stroke-eit plot` draws a ring's plane")
    volume = monitor.picture_of(baseline_state(monitor, reference, profile), _frames(recording, profile))
    if out is not None and write:
        with atomic.whole_file(Path(out)) as file:
            file.write(write(volume))
    return volume


def _writer(out: Path) -> Callable[[Volume], bytes]:
    for suffix, write in WRITERS.items():
        if out.name.lower().endswith(suffix):
            return write
    raise InputError(f"{out}: a picture's name must end in {', '.join(WRITERS)}")
