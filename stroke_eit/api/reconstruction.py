"""A 3D picture from Python."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from pathlib import Path

from msgspec import structs

from stroke_eit import atomic
from stroke_eit.api.classification import Recording, _frames
from stroke_eit.api.monitoring import baseline_state, open_monitor
from stroke_eit.edge.imaging.slices import slices_png
from stroke_eit.edge.imaging.tables import FILE
from stroke_eit.edge.imaging.volume import Volume
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.placing import placed
from stroke_eit.edge.verdicts.bundle import Bundle, load_bundle
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile, load_profile

TEMPLATE_HEADS = 6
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
        A head model's name, or its bundle's path. If the data state another layout, a template is
        solved for theirs, which takes a few seconds.
    anatomy
        The patient's labelled volume, or the `.npz` that `stroke-eit anatomy` made of it.
        By default a template head is used.
    profile
        The device's profile, for files that do not describe themselves.
    out
        A `.nii.gz`, `.nii` or `.png` file to write as well. It must not exist yet.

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
    frames = iter(_frames(recording, profile))
    first = list(islice(frames, 1))
    bundle = load_bundle(model)
    if first and (layout := first[0].pattern.layout) and not _fits(bundle, first[0].pattern):
        bundle = _for_layout(bundle, layout)
    monitor = open_monitor(bundle, anatomy, profile)
    if monitor.tables is None:
        name = monitor.classifier.bundle.manifest.name
        raise InputError(f"the {name} model has no head to draw in: `stroke-eit plot` draws a ring's plane")
    volume = monitor.picture_of(baseline_state(monitor, reference, profile), chain(first, frames))
    if out is not None and write:
        with atomic.whole_file(Path(out), private=True, replace=False) as file:
            file.write(write(volume))
    return volume


def _fits(bundle: Bundle, pattern: Pattern) -> bool:
    try:
        placed(pattern, bundle.manifest.layout)
    except BadSignal:
        return bundle.manifest.purpose != "head"
    return pattern.electrodes - (pattern.reference is not None) in bundle.manifest.limits.electrodes


def _for_layout(bundle: Bundle, layout: Layout) -> Bundle:
    """A picture needs no network, so a few heads are solved for a layout that has no model."""
    from stroke_eit.training.monitoring.calibration import population_tables

    scalp = layout.select(layout.scalp)
    limits = structs.replace(
        bundle.manifest.limits, electrodes=(scalp.electrodes,), min_rank=scalp.electrodes
    )
    manifest = structs.replace(bundle.manifest, layout=scalp, limits=limits, body=None)
    tables = population_tables(scalp, scalp.electrodes, TEMPLATE_HEADS)
    return Bundle(manifest, {**bundle.files, FILE: tables.encode()}, [])


def _writer(out: Path) -> Callable[[Volume], bytes]:
    for suffix, write in WRITERS.items():
        if out.name.lower().endswith(suffix):
            return write
    raise InputError(f"{out}: a picture's name must end in {', '.join(WRITERS)}")
