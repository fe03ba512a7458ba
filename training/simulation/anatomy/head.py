"""`stroke_eit.Head`: anyone's head, from a labelled volume or a mesh of tetrahedra."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stroke_eit.arrays import Reals
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.body import Body
from stroke_eit.training.simulation.anatomy.fields import Fields
from stroke_eit.training.simulation.anatomy.frame import head_frame
from stroke_eit.training.simulation.anatomy.skin import as_places
from stroke_eit.training.simulation.anatomy.tetrahedra import mesh_body, read_mesh
from stroke_eit.training.simulation.anatomy.tissues import Numbering, by_label, renumbered, usual
from stroke_eit.training.simulation.anatomy.voxels import read_volume, voxel_body
from stroke_eit.training.simulation.head.spectra import HIGH_HZ

VOLUMES = ".nii", ".nii.gz", ".mgz", ".mgh", ".img", ".hdr"
BELT_HEIGHT_MM = 13.0


class Head:
    """A head of scalp, skull, CSF, grey and white matter, and perhaps blood. Lengths are in millimetres.

    Examples
    --------
    >>> head = Head.load("subject.nii.gz").in_head_frame()  # doctest: +SKIP
    >>> ohms = head.resistance(head.belt(16), {"skull": 0.02})  # doctest: +SKIP
    """

    def __init__(self, body: Body) -> None:
        self._body = body

    @classmethod
    def load(cls, path: str | PathLike[str], labels: Numbering | None = None) -> Head:
        """Read a labelled NIfTI volume, of any orientation and voxel size, or a mesh that meshio reads.

        Parameters
        ----------
        path
            The file. Its coordinates are millimetres.
        labels
            Each tissue's number or numbers, such as `{"scalp": 5, "skull": [4, 7], ...}`, with `"air"` for
            cavities. By default 1 to 6 are scalp, skull, csf, grey, white and blood.

        Raises
        ------
        InputError
            If the file cannot be read, or does not hold a head.
        """
        path = Path(path)
        try:
            if not path.is_file():
                raise InputError("there is no such file")
            if path.name.lower().endswith(VOLUMES):
                return cls.from_labels(*read_volume(path), labels)
            return cls.from_mesh(*read_mesh(path), labels)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def from_labels(cls, volume: ArrayLike, affine: ArrayLike, labels: Numbering | None = None) -> Head:
        """A head from voxels that are in memory.

        Parameters
        ----------
        volume
            A 3D array of labels.
        affine
            (4, 4): takes a voxel's indices to millimetres.
        labels
            As for `load`.
        """
        volume, affine = np.squeeze(volume), np.asarray(affine, float)
        if volume.ndim != 3 or not volume.size or affine.shape != (4, 4):
            raise InputError(f"a head is one 3D volume of labels with a (4, 4) affine, not {volume.shape}")
        return cls(voxel_body(renumbered(volume, labels), affine))

    @classmethod
    def from_mesh(
        cls, points_mm: ArrayLike, tetrahedra: ArrayLike, tissues: ArrayLike, labels: Numbering | None = None
    ) -> Head:
        """A head from a mesh that is in memory.

        Parameters
        ----------
        points_mm
            (points, 3).
        tetrahedra
            (tetrahedra, 4): their corners, counted from 0.
        tissues
            (tetrahedra,): their labels.
        labels
            As for `load`.
        """
        points, corners = np.asarray(points_mm, float), np.asarray(tetrahedra, np.intp)
        return cls(mesh_body(points, corners, renumbered(np.ravel(tissues), labels)))

    def conductivity(self, hz: float = HIGH_HZ) -> dict[str, float]:
        """Each tissue's usual S/m at that frequency, from the tissue spectra."""
        return usual(hz)

    def resistance(self, places_mm: ArrayLike, conductivity: Mapping[str, float] | None = None) -> Reals:
        """The (electrodes, electrodes) matrix R, in ohms.

        One ampere from a to b gives U(c) - U(d) = R[a, c] - R[a, d] - R[b, c] + R[b, d]. An electrode is a
        Gaussian pad of 2.5 mm sd with no contact impedance, so sense on no driven electrode.

        Parameters
        ----------
        places_mm
            (electrodes, 3), in the head's own coordinates and within 10 mm of the skin.
        conductivity
            S/m by tissue, such as `{"skull": 0.02}`. Any that is left out has its usual value at 2 kHz.
        """
        return self.solve(places_mm, conductivity).resistance

    def solve(self, places_mm: ArrayLike, conductivity: Mapping[str, float] | None = None) -> Fields:
        """As `resistance`, but keeps the fields, which give sensitivities and any lesion's change."""
        return Fields(self._body, as_places(places_mm), by_label(conductivity))

    def frame(self) -> Reals:
        """The (4, 4) matrix from this head's coordinates to the head frame.

        The head's own axes must point roughly right, front and up, as those of NIfTI do.
        """
        return head_frame(self._body)

    def in_head_frame(self) -> Head:
        """The same head with the origin at the brain's centre, x right, y front and z up."""
        return Head(self._body.moved(self.frame()))

    def mirrored(self) -> Head:
        """The head with left and right exchanged."""
        return Head(self._body.moved(np.diag([-1.0, 1, 1, 1])))

    def belt(self, electrodes: int = 16, height_mm: float = BELT_HEIGHT_MM) -> Reals:
        """(electrodes, 3): a level ring in the head frame, evenly spaced counter-clockwise from the nose."""
        return self._body.skin.belt(electrodes, height_mm)

    def on_skin(self, places_mm: ArrayLike) -> Reals:
        """Move a layout's places onto this head's skin, along rays from the origin of the head frame."""
        places = as_places(places_mm)
        if not (away := places.any(axis=1)).all():
            raise InputError(
                f"electrode {away.argmin() + 1} is at the origin, so it has no place on the skin"
            )
        return self._body.skin.towards(places)
