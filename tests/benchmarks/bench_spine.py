"""VHED, the 2D forward model, and the whole way from bytes to a verdict."""

import itertools
from unittest.mock import patch
from zlib import crc32

import numpy as np
from pyeit import mesh as pyeit_mesh
from pyeit.eit import protocol
from pyeit.eit.fem import EITForward
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu
from skfem import Basis, ElementTriP1, MeshTri

import stroke_eit
from stroke_eit.edge.scans.disc import electrode_angles, measure
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.vhed import Solver
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.protocols import wire
from stroke_eit.training.simulation.planar.solver import DiscSolver, ElectrodeArcs, conduction
from tests import textbook
from tests.benchmarks.timing import compare

rng = np.random.default_rng()
ANALYSIS = np.exp(2j * np.pi * np.outer(np.arange(64), np.arange(1, 17)) / 64) / 64


def run():
    yield from vhed()
    for electrodes, h0 in [(16, 0.048), (32, 0.022)]:
        yield from forward(electrodes, h0)
    for path in sorted(SHIPPED.glob("*.bundle")):
        yield from bytes_to_verdict(path.stem)


def vhed():
    def dn():
        return 0.7 * textbook.D + 0.02 * rng.normal(size=(32, 32))

    for points in (2, 64):
        yield compare(
            f"vhed_profiles(dn, {points})",
            lambda matrix, points=points: stroke_eit.vhed_profiles(matrix, points),
            "textbook equation in NumPy",
            lambda matrix, points=points: textbook.profiles(matrix, points),
            dn,
        )


def forward(count, h0):
    """All three solvers get pyEIT's own mesh, and a fresh conductivity each call."""
    theirs = pyeit_mesh.create(count, h0=h0)
    pyeit = EITForward(theirs, protocol.create(count, dist_exc=1, step_meas=1, parser_meas="std"))
    mesh = MeshTri(np.ascontiguousarray(theirs.node[:, :2].T), np.ascontiguousarray(theirs.element.T))
    solver, pattern = DiscSolver(mesh), Pattern.skip(count)
    belt = ElectrodeArcs(electrode_angles(count), np.full(count, np.pi / count), np.full(count, 0.05))

    elemental = conduction.elemental(Basis(mesh, ElementTriP1()))
    loads = np.zeros((mesh.nvertices, count))
    loads[theirs.el_pos, range(count)] = 1
    ground = csc_array(([1.0], ([0], [0])), shape=(mesh.nvertices,) * 2)

    def one_factorisation(sigma):
        stiffness = csc_array((elemental.data * np.tile(sigma, 9), tuple(elemental.indices))) + ground
        factors = splu(stiffness, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return measure(pattern, factors.solve(loads)[theirs.el_pos].T)

    for name, baseline in [
        ("pyEIT 1.2.4", pyeit.solve_eit),
        ("one sparse LU, point electrodes", one_factorisation),
    ]:
        yield compare(
            f"2D frame, {count} electrodes, {mesh.nelements} triangles",
            lambda sigma: measure(pattern, solver.impedance(sigma, belt)),
            name,
            baseline,
            lambda: rng.uniform(0.5, 1.5, mesh.nelements),
            rounds=5,
        )


def textbook_coefficients(solver, dn):
    """Takes the place of `Solver.coefficients`, for the same values of k."""
    plus, minus = textbook.omega(dn.reshape(32, 32), solver.k.ravel(), 64)
    return ((plus - minus) @ ANALYSIS[:, : solver.modes]).reshape(*dn.shape[:-2], *solver.k.shape, -1)


def bytes_to_verdict(model):
    bundle = load_bundle(model)
    sample = next(sample for sample in bundle.samples if sample.expected == "bleed")
    (frame,) = sample.frames
    hello = wire.Hello(frame.pattern, np.full(frame.pattern.channels, frame.amperes)).encode()
    sequence = itertools.count()

    def packet():
        volts = frame.volts * (1 + 1e-4 * rng.normal(size=frame.pattern.channels))
        return wire.frame_packet(crc32(hello), next(sequence), 0, volts.astype("<f4"))

    parser, classifier = wire.Parser(), Classifier(bundle)
    parser.feed(wire.packet(wire.Kind.HELLO, hello))
    reference = classifier.baseline(sample.reference) if sample.reference else None

    def verdict(data):
        assert classifier.classify(parser.feed(data), reference).verdict == "bleed"

    def with_textbook(data):
        with patch.object(Solver, "coefficients", textbook_coefficients):
            verdict(data)

    name = f"bytes to verdict, one frame, {model}"
    result = compare(name, verdict, "the same with textbook VHED", with_textbook, packet)
    if bundle.manifest.layout:  # only a ring has a VHED step
        result.baseline, result.baseline_seconds = "its time on a UART", len(packet()) * 10 / 921_600
    yield result
