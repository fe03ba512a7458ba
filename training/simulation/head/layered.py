"""A head of layers round a brain, which the fast solver takes, and all that one solve of it yields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.edge.kernel import kernel
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.fem import skin
from stroke_eit.training.simulation.head.fem.dissection import potentials
from stroke_eit.training.simulation.head.fem.mesh import CSF, HeadMesh
from stroke_eit.training.simulation.head.lesions import Brain, Inclusion, Lesion
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, TISSUES, load_spectra

GREY, WHITE = TISSUES.index("grey"), TISSUES.index("white")
BELT_HEIGHT_MM = 13.0
FARTHEST_FROM_SKIN_MM = 15.0
DISPLACEMENT_MM = 40.0  # the distance at which a bleed drives out 1/e as much CSF
MIXING = 0.1  # fitted with `population.ROUGH`


@dataclass(frozen=True, eq=False)
class LayeredHead:
    """A head for the fast solver. `population.draw_head` gives one.

    Places are (electrodes, 3), in mm in the head frame. Conductivity is a dict of S/m by tissue.

    Examples
    --------
    >>> head = draw_head(7)
    >>> fields = head.solve(head.belt(16), head.conductivity(hz=2000))
    >>> ohms = fields.resistance + fields.change(Lesion("bleed", 30, (-25, 10, 5)))
    """

    mesh: HeadMesh
    shares: Reals
    """(tissues, elements): the share of each element that each of `TISSUES` fills."""
    texture: Reals
    """(elements,): a factor on the conductivity."""
    levels: Mapping[str, float]
    """This head's own S/m at `HIGH_HZ`."""
    dispersion: Mapping[str, float]
    """How many times as steeply as the tissue spectra its own vary with frequency."""
    mixing: float = MIXING
    """An element's conductivity to this power is the mean of its tissues' to this power."""

    def conductivity(self, hz: float = HIGH_HZ) -> dict[str, float]:
        there, high = load_spectra().at(hz), load_spectra().at(HIGH_HZ)
        return {
            name: level * (there[name] / high[name]) ** self.dispersion.get(name, 1)
            for name, level in self.levels.items()
        }

    def belt(self, electrodes: int = 16, height_mm: float = BELT_HEIGHT_MM) -> Reals:
        """A level belt, evenly spaced counter-clockwise from the nose."""
        return skin.belt(self.mesh, np.arange(electrodes) / electrodes, height_mm, np.eye(3))

    def on_skin(self, places_mm: ArrayLike) -> Reals:
        """Each place, moved along its ray from the head's centre."""
        return skin.on_skin(self.mesh, np.asarray(places_mm, float))

    def resistance(self, places_mm: ArrayLike, conductivity: Mapping[str, float]) -> Reals:
        """R in ohms, with U = R I for currents that sum to zero."""
        return self.solve(places_mm, conductivity).resistance

    def solve(self, places_mm: ArrayLike, conductivity: Mapping[str, float]) -> "Solution":
        places = np.asarray(places_mm, float)
        landed = self.on_skin(places)
        gaps = np.linalg.norm(landed - places, axis=1)
        if gaps.max() > FARTHEST_FROM_SKIN_MM:
            raise InputError(
                f"electrode {gaps.argmax() + 1} is {gaps.max():.0f} mm from the skin: places are in mm"
            )
        if wrong := [name for name in TISSUES if not 0 < conductivity.get(name, 0) < np.inf]:
            raise InputError(f"a conductivity above 0 S/m is needed for {', '.join(wrong)}")
        return Solution(self, skin.pads(self.mesh, landed), {"blood": self.levels["blood"], **conductivity})

    @cached_property
    def brain(self) -> Brain:
        return Brain(self.mesh, self.shares[GREY] + self.shares[WHITE])


class Solution:
    """The field of each electrode in one head. Every matrix is (electrodes, electrodes), in ohms."""

    def __init__(self, head: LayeredHead, pads: skin.Pads, conductivity: Mapping[str, float]) -> None:
        self.head, self.conductivity, self._tangents = head, conductivity, pads.tangents
        mesh, count = head.mesh, len(pads.tangents)
        self._powers = np.array([conductivity[name] for name in TISSUES]) ** head.mixing
        self._mixture = self._powers @ head.shares
        self.sigma = head.texture * self._mixture ** (1 / head.mixing)
        """The S/m of each element."""
        siemens, self._edges = mesh.conductances(self.sigma), mesh.topology.edges[0]
        diagonal = np.bincount(self._edges.ravel(), siemens.repeat(2)).astype(float)
        diagonal[np.vecdot(mesh.points, mesh.points).argmin()] *= 2  # the ground
        currents = (pads.samples.T @ np.kron(np.eye(count), skin.SHARES[:, None])).astype(np.float32)
        fields = potentials(mesh.topology.fronts, siemens, diagonal, currents)
        # Current now returns by all the electrodes alike, and none by the ground.
        self._fields = fields - fields.mean(axis=1, keepdims=True)
        under = (pads.samples @ self._fields).reshape(count, -1, count)
        mean = skin.SHARES @ under
        self.resistance: Reals = (mean + mean.T - mean.mean(axis=0) - mean.mean(axis=0)[:, None]) / 2
        self.slides: Reals = skin.SLOPES @ (pads.samples @ fields).reshape(count, -1, count)
        """(electrodes, 2, electrodes): how R[e, j] changes per mm that e slides along its tangents."""
        self.slides[np.arange(count), :, np.arange(count)] = 0

    def place_slopes(self) -> Reals:
        """(electrodes, 3, electrodes): how R[e, j] and R[j, e] change per mm of e's x, y and z."""
        return self._tangents.swapaxes(1, 2) @ self.slides

    def shunting(self, contact_ohms: Reals) -> Reals:
        return shunting(self.slides, contact_ohms)

    def slope(self, growth: Reals) -> Reals:
        """The change in R, to first order, when each element's conductivity grows by that share."""
        siemens = self.head.mesh.conductances(growth * self.sigma).astype(np.float32)
        return -(self._fields.T @ _outflow(self._edges, siemens, self._fields))

    def parts(self, tissues: Iterable[str]) -> Reals:
        """The share by which each element's conductivity grows with that of those tissues."""
        chosen = [TISSUES.index(name) for name in tissues]
        return self._powers[chosen] @ self.head.shares[chosen] / self._mixture

    def tissue_slopes(self) -> Reals:
        """(5, electrodes, electrodes): the derivative by the logarithm of each of `TISSUES`."""
        slopes = [self.slope(self.parts([name])) for name in TISSUES[1:]]
        return np.array([-self.resistance - sum(slopes), *slopes])

    def blocks(self, tissues: Iterable[str], size_mm: float) -> tuple[Reals, Reals, Singles]:
        """Those tissues in cubes: each one's centre, its mL, and the derivative by its log conductivity."""
        names = list(tissues)
        held = self.head.shares[[TISSUES.index(name) for name in names]].sum(axis=0)
        return self._blocks(held, self.parts(names), size_mm)

    def change(self, lesion: Lesion, hz: float = HIGH_HZ) -> Reals:
        """What the lesion adds. `hz` only sets the contrast of ischemia, from the tissue spectra."""
        added = self.added(self.head.brain.inclusions(lesion), load_spectra().at(hz)["ischemia"])
        return added + lesion.ml / 2 * self.displaced(lesion) if lesion.kind == "displacing" else added

    def added(self, inclusions: Iterable[Inclusion], ischemia: float) -> Reals:
        """Each inclusion is polarised as an ellipsoid is in a uniform field.

        Solving it on the mesh would overstate it, as coarse elements cannot bend the field round it.
        """
        head, count = self.head, len(self.resistance)
        total = np.zeros((count, count))
        for blood, elements, filled, axes, depolarisation in inclusions:
            matter = head.shares[GREY:, elements]
            before = self._powers[GREY:] @ matter
            after = matter.sum(axis=0) * self.conductivity["blood"] ** head.mixing
            gained = (after if blood else before * ischemia**head.mixing) - before
            contrast = ((1 + gained / self._mixture[elements]) ** (1 / head.mixing) - 1)[:, None]
            weights = 1e-3 * filled * head.mesh.volumes[elements] * self.sigma[elements]
            dipoles = (weights[:, None] * contrast / (1 + depolarisation * contrast)).astype(np.float32)
            slopes = self._gradients(elements, axes).reshape(-1, count)
            total -= slopes.T @ (dipoles.reshape(-1, 1) * slopes)
        return total

    def displaced(self, lesion: Lesion) -> Reals:
        """What each mL of CSF adds that the lesion drives out, and grey matter replaces."""
        centres, ml, slopes = self._losing_csf
        nearness = np.exp(-np.linalg.norm(centres - np.array(lesion.centre_mm), axis=1) / DISPLACEMENT_MM)
        return np.tensordot((nearness / (nearness @ ml)).astype(np.float32), slopes, 1)

    @cached_property
    def _losing_csf(self) -> tuple[Reals, Reals, Singles]:
        lost = self.conductivity["grey"] / self.conductivity["csf"] - 1
        return self._blocks(self.head.shares[CSF], lost * self.parts(["csf"]), 25.0)

    def _blocks(self, held: Reals, growth: Reals, size_mm: float) -> tuple[Reals, Reals, Singles]:
        mesh, elements = self.head.mesh, np.flatnonzero(held)
        centres, volumes = mesh.centroids[elements], mesh.volumes[elements] / 1e3
        _, block = np.unique(np.floor(centres / size_mm) @ [1, 1e3, 1e6], return_inverse=True)
        ml = np.bincount(block, volumes * held[elements]).astype(float)
        middles = np.column_stack([np.bincount(block, volumes * held[elements] * x) for x in centres.T])
        weights = (-volumes * (growth * self.sigma)[elements]).astype(np.float32)
        return middles / ml[:, None], ml, _products(self._gradients(elements, np.eye(3)), weights, block)

    def _gradients(self, elements: Indices, axes: Reals) -> Singles:
        mesh = self.head.mesh
        return _gradients(
            mesh.topology.tets, mesh.gradients, self._fields, elements, np.ascontiguousarray(axes)
        )


def shunting(slides: Reals, contact_ohms: Reals) -> Reals:
    """What electrodes add to R by carrying current along the skin, to first order. Ohms may be stacked."""
    slopes = slides * skin.PAD_SD_MM / np.sqrt(contact_ohms)[..., None, None]
    slopes = slopes.reshape(*contact_ohms.shape[:-1], -1, len(slides))
    return -slopes.swapaxes(-1, -2) @ slopes


@kernel
def _outflow(edges: Indices, siemens: Singles, fields: Singles) -> Singles:
    out = np.zeros_like(fields)
    for edge in np.flatnonzero(siemens):
        a, b, g = edges[edge, 0], edges[edge, 1], siemens[edge]
        for field in range(fields.shape[1]):
            out[a, field] += g * (fields[a, field] - fields[b, field])
        for field in range(fields.shape[1]):
            out[b, field] -= g * (fields[a, field] - fields[b, field])
    return out


@kernel
def _gradients(tets: Indices, hats: Reals, fields: Singles, elements: Indices, axes: Reals) -> Singles:
    """(elements, 3, fields): along each of the axes."""
    out = np.zeros((len(elements), 3, fields.shape[1]), np.float32)
    for row, e in enumerate(elements):
        for corner in range(1, 4):
            hat, here, there = hats[e, corner], tets[e, corner], tets[e, 0]
            for axis in range(3):
                weight = np.float32(hat[0] * axes[axis, 0] + hat[1] * axes[axis, 1] + hat[2] * axes[axis, 2])
                for field in range(fields.shape[1]):
                    out[row, axis, field] += weight * (fields[here, field] - fields[there, field])
    return out


def _products(gradients: Singles, weights: Singles, block: Indices) -> Singles:
    """For each block, the weighted sum over its elements of each pair of fields' dot product."""
    order, count = np.argsort(block, kind="stable"), gradients.shape[2]
    plain = gradients[order].reshape(-1, count)
    weighted = plain * weights[order].repeat(3)[:, None]
    ends = 3 * np.r_[0, np.bincount(block).cumsum()]
    return np.array([plain[a:b].T @ weighted[a:b] for a, b in pairwise(ends)])
