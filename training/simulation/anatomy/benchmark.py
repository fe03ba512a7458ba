"""The MRI benchmark: real heads and their mirror images, each solved from its own voxels many times over.

    python -m stroke_eit.training.simulation.anatomy.benchmark HEADS CACHE [building|test]

Electrodes 0-15 are the belt, and 16-48 the cap with its reference. docs/anatomy.md gives the population.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit import atomic
from stroke_eit.arrays import Mask, Reals
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import CAP_NAMES
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.training.simulation.anatomy.fields import Blocks, Fields
from stroke_eit.training.simulation.anatomy.head import Head
from stroke_eit.training.simulation.anatomy.tissues import TISSUES
from stroke_eit.training.simulation.devices import REFERENCE, misplaced
from stroke_eit.training.simulation.head.lesions import Lesion

VERSION = 1
SPLITS = {"building": ((1, 2, 5, 6, 8, 11, 14), 2), "test": ((3, 10, 16), 8)}
"""The heads' numbers, and the draws for each head and for its mirror image."""
BELT, CAP = slice(0, 16), slice(16, 49)

DEEP_MM = 23, 16, -5
LOBAR_MM = (26, 47, 13), (32, -27, 21), (22, -50, -3), (42, 0, -15)
SITE_SD_MM = 3.0
BLOOD = 0.7
LESIONS = ("bleed", 10), ("bleed", 30), ("displacing", 10), ("displacing", 30), ("ischemia", 60)
BLOCK_MM = 12


@dataclass(frozen=True, eq=False)
class SolvedHead:
    """One draw of conductivity, electrodes and lesions. Matrices are (49, 49), as `Fields` gives them."""

    path: Path
    name: str
    mirrored: bool
    conductivity: Reals
    """(5,): of scalp, skull, CSF, grey and white."""
    places_mm: Reals
    resistance: Reals
    tissue_slopes: Reals
    place_slopes: Reals
    csf_gradient: Reals
    """(3, 49, 49): the slopes by g, where the CSF's conductivity is multiplied by 1 + g . x, with x in mm."""
    lesion_kind: NDArray[np.str_]
    lesion_ml: Reals
    lesion_centre_mm: Reals
    lesion_deep: Mask
    lesion_change: Reals

    @classmethod
    def load(cls, path: Path) -> "SolvedHead":
        with np.load(path) as file:
            arrays = {field.name: file[field.name] for field in fields(cls)[3:]}
            return cls(path, str(file["name"]), bool(file["mirrored"]), **arrays)

    def blocks(self, tissue: str) -> Blocks:
        """The slopes by one tissue's conductivity in each 12 mm cube, from the disk. Not for the skull."""
        with np.load(self.path) as file:
            centres, ml, upper = (file[f"{tissue}_{name}"] for name in Blocks._fields)
        entry, (a, b) = np.empty(self.resistance.shape, int), np.triu_indices(len(self.resistance))
        entry[a, b] = entry[b, a] = range(len(a))
        return Blocks(centres, ml, upper[:, entry])

    @property
    def scalp_centres_mm(self) -> Reals:
        return self.blocks("scalp").centres_mm

    @property
    def scalp_slopes(self) -> Reals:
        return self.blocks("scalp").slopes


def solved_heads(
    folder: Path, cache_folder: Path, split: str, draws: int | None = None
) -> Iterator[SolvedHead]:
    """The `building` or `test` heads in `folder`. Each is solved once, and then kept in the cache."""
    numbers, usual = SPLITS[split]
    load = cache(Head.load)
    cache_folder.mkdir(parents=True, exist_ok=True)
    for draw in range(draws or usual):
        for mirrored in (False, True):
            for number in numbers:
                name = f"head{number:02}"
                path = cache_folder / f"{name}{'m' * mirrored}-{draw}.v{VERSION}.npz"
                if not path.exists():
                    head = load(folder / f"{name}.nii.gz")
                    rng, site = np.random.default_rng([number, mirrored, draw]), number + 2 * draw + mirrored
                    arrays = _solve(head.mirrored() if mirrored else head, _cap(folder, name), site, rng)
                    with atomic.whole_file(path) as file:
                        np.savez(file, name=name, mirrored=mirrored, **arrays)
                yield SolvedHead.load(path)


def _cap(folder: Path, name: str) -> Reals:
    """The cap's places as the folder gives them for this head, or else those of an average adult."""
    if (path := folder / f"{name}_2mm.npz").exists():
        with np.load(path) as file:
            return file["places_mm"][CAP]
    return Layout.from_names([*CAP_NAMES, REFERENCE]).array_mm


def _solve(head: Head, cap_mm: Reals, site: int, rng: Generator) -> dict[str, Any]:
    scalp, csf, grey, white = rng.uniform([0.3, 1.6, 0.2, 0.45], [0.5, 1.8, 0.35, 0.65])
    conductivity = [scalp, np.exp(rng.uniform(*np.log([0.008, 0.025]))), csf, grey, white * grey]
    places = np.vstack([misplaced(head, meant, rng) for meant in (head.belt(), head.on_skin(cap_mm))])
    solved = head.solve(places, dict(zip(TISSUES, [*conductivity, BLOOD], strict=True)))

    blocks = {tissue: solved.blocks(tissue, BLOCK_MM) for tissue in TISSUES[:5]}
    lesions = [*_lesions(solved, DEEP_MM, rng), *_lesions(solved, LOBAR_MM[site % len(LOBAR_MM)], rng)]
    arrays = {
        "conductivity": conductivity,
        "places_mm": places,
        "resistance": solved.resistance,
        "tissue_slopes": [each.slopes.sum(axis=0, dtype=float) for each in blocks.values()],
        "place_slopes": solved.place_slopes(),
        "csf_gradient": np.tensordot(blocks["csf"].centres_mm.T, blocks["csf"].slopes, 1),
        "lesion_kind": [lesion.kind for lesion, _ in lesions],
        "lesion_ml": [lesion.ml for lesion, _ in lesions],
        "lesion_centre_mm": [lesion.centre_mm for lesion, _ in lesions],
        "lesion_deep": np.arange(len(lesions)) < len(LESIONS),
        "lesion_change": [change for _, change in lesions],
    }
    del blocks["skull"]
    a, b = np.triu_indices(len(places))
    for tissue, (centres, ml, slopes) in blocks.items():
        arrays |= {f"{tissue}_centres_mm": centres, f"{tissue}_ml": ml, f"{tissue}_slopes": slopes[:, a, b]}
    return arrays


def _lesions(solved: Fields, site_mm: tuple[int, int, int], rng: Generator) -> list[tuple[Lesion, Reals]]:
    """Each kind of lesion at one place near the site, on either side. One outside the brain is redrawn."""
    for _ in range(20):
        centre = rng.normal(site_mm, SITE_SD_MM) * [rng.choice([-1, 1]), 1, 1]
        with suppress(InputError):
            return [(each, solved.change(each)) for each in (Lesion(*what, centre) for what in LESIONS)]
    raise InputError(f"the head has no brain near {site_mm}: it must be in the head frame")


if __name__ == "__main__":
    heads, kept, *splits = sys.argv[1:]
    for each in splits or SPLITS:
        for head in solved_heads(Path(heads), Path(kept), each):
            print(head.path, flush=True)
