"""A night of the cap beside the time to read it, and a 3D picture beside pyEIT's."""

from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyeit.eit import protocol
from pyeit.eit.jac import JAC
from pyeit.mesh import PyEITMesh
from scipy.spatial import Delaunay, KDTree

import stroke_eit
from stroke_eit.edge.monitoring.monitor import Monitor, chunks
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.training.simulation.nights import demo_night
from tests.benchmarks.processes import command, python
from tests.benchmarks.timing import Result, compare

READ = "import sys, stroke_eit\nfor frame in stroke_eit.read(sys.argv[1]): frame.ohms"


def run(cap="cap"):
    with TemporaryDirectory() as folder:
        yield from nights(Path(folder), cap)
    for model in "head", cap:
        yield from pictures(model)


def nights(folder, cap):
    """A bleed grows in the last quarter. The memory of one hour stands beside that of eight."""
    files = {hours: folder / f"{hours}.seit" for hours in (1, 8)}
    for hours, file in files.items():
        stroke_eit.write(file, demo_night(load_bundle(cap), hours, bleed_at_hours=0.75 * hours))
    yield compare(
        "monitor 8 h of the cap, from Python",
        lambda file: stroke_eit.monitor(file, cap),
        "read them",
        lambda file: deque((frame.ohms for frame in stroke_eit.read(file)), 0),
        lambda: files[8],
        rounds=2,
    )
    short, long = (command("monitor", file, "--model", cap) for file in files.values())
    yield Result(
        "monitor 8 h of the cap", long.seconds, "a script that reads them", python(READ, files[8]).seconds
    )
    yield Result(
        "monitor 8 h of the cap", long.seconds, "1 h", short.seconds, long.megabytes, short.megabytes
    )


def pictures(model):
    """pyEIT gets the belt even beside our cap. Once set up, its picture is one product of fixed weights."""
    bundle = load_bundle(model)
    monitor, state = Monitor(Classifier(bundle)), State()
    frames = list(demo_night(bundle, hours=0.7, bleed_at_hours=0.1))
    for some in chunks(frames):
        state, _ = monitor.step(state, some)
    theirs, name = Pyeit(monitor.tables), Path(model).stem
    yield compare(
        f"3D picture with its set-up, {name}",
        lambda _: stroke_eit.reconstruct(frames[-8:], frames[:8], model),
        f"pyEIT 1.2.4 JAC, {len(theirs.mesh.element)} tetrahedra",
        theirs.first_picture,
        lambda: None,
        rounds=1,
    )
    yield compare(f"3D picture, {name}", monitor.picture, "pyEIT, once set up", theirs.picture, lambda: state)


class Pyeit:
    """A mesh with a node at each of our places. It spares pyEIT the elements of scalp and skull."""

    def __init__(self, tables):
        rng = np.random.default_rng(0)
        nodes = tables.places_mm + rng.normal(0, 1, tables.places_mm.shape)
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        electrodes = KDTree(nodes).query(np.c_[70 * np.sin(angles), 85 * np.cos(angles), np.full(16, 12)])[1]
        self.mesh = PyEITMesh(node=nodes / 1000, element=Delaunay(nodes).simplices, el_pos=electrodes)

    def first_picture(self, _):
        self.solver = JAC(self.mesh, protocol.create(16, dist_exc=3, step_meas=3, parser_meas="std"))
        self.solver.setup()
        return self.picture(None)

    def picture(self, _):
        return self.solver.solve(1.01 * self.solver.v0, self.solver.v0)
