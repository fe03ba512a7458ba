"""A manifest of any release, as one that is written today."""

import logging

from msgspec import structs

from stroke_eit.edge.physics import Body, PopulationBody
from stroke_eit.edge.verdicts.bundle import SHIPPED, SUFFIX, load_bundle
from stroke_eit.edge.verdicts.manifest import FORMAT, Manifest

log = logging.getLogger(__name__)


def with_physical_check(manifest: Manifest) -> Manifest:
    """One that has no body takes that of the shipped model for the same purpose and electrodes."""
    if not (body := manifest.body or _shipped_body(manifest)):
        log.warning(
            "The %s model has no physical check, and no shipped model has one for its electrodes, so it will "
            "exclude no bleed. Train it again to give it one.",
            manifest.name,
        )
    return structs.replace(manifest, format=FORMAT, body=body)


def _shipped_body(manifest: Manifest) -> Body | None:
    for path in sorted(SHIPPED.glob("*" + SUFFIX)):
        shipped = load_bundle(path).manifest
        body = shipped.body
        fits = not isinstance(body, PopulationBody) or manifest.limits.electrodes == shipped.limits.electrodes
        if fits and (shipped.purpose, shipped.layout) == (manifest.purpose, manifest.layout):
            return body
    return None
