"""Each command from start to exit beside a plain script, on a usual input and on ten times as much."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree

import stroke_eit
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.training.simulation.head.population import draw_head
from tests.benchmarks.processes import command, middle, python
from tests.benchmarks.timing import Result
from tests.tanks import METAL, PLASTIC, tank

SCRIPT = "import sys; from tests.benchmarks import plain; getattr(plain, sys.argv[1])(*sys.argv[2:])"
NEW = count()
VHED = "loadtxt, textbook VHED"
FEM = "scikit-fem and splu on our mesh"


def run(sizes=(1, 10), runs=3):
    with TemporaryDirectory() as name:
        for rows in zip(*(list(jobs(Path(name), times)) for times in sizes), strict=True):
            for job, size, ours, script, theirs in rows:
                one = middle(_fresh, command, [*job.split(), *ours], runs=runs)
                other = middle(_fresh, python, [SCRIPT, job.split()[0], *theirs], runs=runs)
                yield Result(
                    f"{job}, {size}", one.seconds, script, other.seconds, one.megabytes, other.megabytes
                )


def _fresh(job, arguments):
    """No command replaces a file, so each run writes a new one."""
    return job(*(str(each).replace("NEW", str(next(NEW))) for each in arguments))


def jobs(folder, times):
    """The command, the size, its arguments, and the plain script with its own."""
    (folder := folder / str(times)).mkdir()
    mesh, network, labels, out = (
        _mesh(folder),
        folder / "net.onnx",
        write_study(folder, 30 * times),
        folder / "NEW",
    )
    network.write_bytes(load_bundle("tank").files["single.onnx"])
    metal, before, after, night = (folder / name for name in ("m.csv", "b.csv", "a.csv", "night.seit"))
    frames = 300 * times
    stroke_eit.write(metal, tank(METAL, frames))
    stroke_eit.simulate(before, frames=frames, seed=1)
    stroke_eit.simulate(after, frames=frames, seed=2, bleed="30@20,10,5")
    stroke_eit.simulate(night, hours=times, bleed="30@20,10,5")

    size, tanks = f"a CSV of {frames:,} frames", ["--model", "tank"]
    yield "classify", size, [metal, *tanks], f"{VHED}, onnxruntime", [metal, network]
    yield "convert", size, [after, f"{out}.mat"], "loadtxt, savemat", [after, f"{out}.mat"]
    yield "inspect --plot", size, [f"{out}.png", after], "loadtxt, four plots", [after, f"{out}.png"]
    ours = [after, "--reference", before, "--out", f"{out}.nii.gz"]
    yield "reconstruct", size, ours, f"{FEM}, Tikhonov", [mesh, after, before, f"{out}.nii.gz"]
    ours = [f"{out}.seit", "--frames", frames, "--bleed", "30@20,10,5"]
    yield "simulate", f"{frames:,} frames", ours, FEM, [mesh, frames, f"{out}.npy"]
    yield "monitor", f"{times} h of the belt", [night], f"{FEM}, a matched filter", [mesh, night]
    heads = 20 * times
    yield "design", f"{heads} heads", ["head", "--heads", heads], f"{FEM}, no proposal", [mesh, heads]
    size = f"{30 * times} recordings"
    yield "features", size, [labels, *tanks, "--out", f"{out}.npz"], VHED, [labels, f"{out}.npz"]
    yield "evaluate", size, [labels, *tanks], f"{VHED}, onnxruntime, scikit-learn", [labels, network]


def _mesh(folder):
    head = draw_head(0)
    points, places = head.mesh.points, head.belt()
    sigma, electrodes = head.solve(places, head.conductivity()).sigma, KDTree(points).query(places)[1]
    np.savez(
        folder / "mesh.npz", points=points, tets=head.mesh.topology.tets, sigma=sigma, electrodes=electrodes
    )
    return folder / "mesh.npz"


def write_study(folder, recordings):
    rows = ["file,label,subject"]
    for number in range(recordings):
        label, sigma = [("none", None), ("ischemia", PLASTIC), ("bleed", METAL)][number % 3]
        stroke_eit.write(folder / f"{number}.csv", tank(sigma, 8, seed=number))
        rows.append(f"{number}.csv,{label},{number}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"
