"""Draw the manual's pictures. Name some to draw only those. `found` needs the MRI heads of docs/data.md."""

import os
import sys
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.tri import Triangulation
from skfem import Basis, BilinearForm, ElementTriP1, condense, solve
from skfem.helpers import dot, grad

import stroke_eit
from stroke_eit.edge.imaging.picture import AXIS, picture
from stroke_eit.training.simulation.planar.mesh import disc_mesh
from stroke_eit.training.simulation.planar.solver import DiscSolver

FOLDER = Path(__file__).parents[1] / "pictures"
RED, BLUE, GREY = "#b2182b", "#2166ac", "#777777"
MESH = disc_mesh(40, 256)
BLEED, ISCHEMIA = (-0.45 + 0.2j, 3.0, RED), (0.45 - 0.2j, 1 / 3, BLUE)
RADIUS = 0.25


def conductivity(points, *lesions):
    sigma = np.ones(points.shape[1:])
    for centre, value, _ in lesions:
        sigma[np.abs(points[0] + 1j * points[1] - centre) < RADIUS] = value
    return sigma


def disc(axes, title, *lesions, alpha=0.35):
    axes.add_patch(Circle((0, 0), 1, fill=False))
    for centre, _, colour in lesions:
        axes.add_patch(
            Circle((centre.real, centre.imag), RADIUS, facecolor=(colour, alpha), edgecolor=colour)
        )
    axes.set(title=title, xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect=1)
    axes.set_axis_off()


def currents():
    """Lines of current are the contours of a stream function, which obeys div(grad(psi) / sigma) = 0."""
    figure, basis, rim = (
        Figure((9, 3.3), layout="constrained"),
        Basis(MESH, ElementTriP1()),
        MESH.boundary_nodes(),
    )
    cases = {"Healthy": [], "A bleed draws current in": [BLEED], "Ischemia turns it away": [ISCHEMIA]}
    for axes, (title, lesions) in zip(figure.subplots(1, 3), cases.items(), strict=True):
        form = BilinearForm(
            lambda u, v, w, lesions=lesions: dot(grad(u), grad(v)) / conductivity(w.x, *lesions)
        )
        psi = solve(*condense(form.assemble(basis), x=np.clip(MESH.p[0] / 0.05, -1, 1), D=rim))
        axes.tricontour(
            Triangulation(*MESH.p, MESH.t.T),
            psi,
            np.linspace(-0.9, 0.9, 16),
            colors=GREY,
            linewidths=0.8,
            linestyles="-",
        )
        electrodes = 1j * np.exp(2j * np.pi * np.arange(16) / 16)
        axes.scatter(
            electrodes.real, electrodes.imag, 45, ["black", *["white"] * 7] * 2, edgecolors="black", zorder=3
        )
        disc(axes, title, *lesions)
    return figure


def signal():
    def ohms(head, **lesion):
        return next(iter(stroke_eit.simulate(head=head, snr_db=120, **lesion))).ohms

    one, figure = ohms(1), Figure((9, 3), layout="constrained")
    axes = figure.subplots()
    for other, label, colour in [
        (ohms(2), "Another healthy person", GREY),
        (ohms(1, bleed=(30, (-25, 10, 5))), "The same person, with a 30 mL bleed", RED),
    ]:
        axes.semilogy(100 * np.abs(other / one - 1), ".", color=colour, label=label)
    axes.set(xlabel="Channel of the belt", ylabel="Difference, %", ylim=(0.003, 1000))
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(ncols=2, loc="outside upper center", frameon=False)
    return figure


def vhed():
    drawn = picture(DiscSolver(MESH).dn_matrix(conductivity(MESH.p[:, MESH.t].mean(axis=1), BLEED, ISCHEMIA)))
    figure = Figure((9, 3.3), layout="constrained")
    truth, shadow, image = figure.subplots(1, 3)
    truth.vlines(x := np.linspace(-0.9, 0.9, 10), -np.sqrt(1 - x**2), np.sqrt(1 - x**2), GREY, ":")
    disc(truth, "A bleed, and ischemia", BLEED, ISCHEMIA)
    for side, colour in (np.maximum, RED), (np.minimum, BLUE):
        shadow.fill_between(AXIS, side(drawn.profiles[0], 0), color=colour, alpha=0.6)
    shadow.set(
        title="Their profile along those lines",
        xlabel="Left to right",
        ylabel="Contrast",
        xticks=[],
        yticks=[0],
    )
    top = np.abs(drawn.image).max()
    image.pcolormesh(AXIS, AXIS, np.ma.masked_equal(drawn.image, 0), cmap="RdBu_r", vmin=-top, vmax=top)
    disc(image, "All directions, back-projected", BLEED, ISCHEMIA, alpha=0)
    return figure


def change():
    """What the tutorial draws."""
    before, after = (
        stroke_eit.simulate(head=3, seed=1),
        stroke_eit.simulate(head=3, seed=2, bleed="30@-35,10,15"),
    )
    (FOLDER / "change.png").unlink(missing_ok=True)
    stroke_eit.reconstruct(after, before, out=FOLDER / "change.png")


def found():
    """On a real anatomy that no model was built from."""
    ml, centre, onset, hours = 30, (-32, -27, 21), 2.0, 3.5
    head = Path(os.environ["STROKE_EIT_DATA"], "mri_heads/head03.nii.gz")
    night = stroke_eit.simulate(head=head, hours=hours, bleed=(ml, centre), onset_hours=onset, growth_hours=1)
    events = [event for event in stroke_eit.monitor(night) if event.cause == "bleed" and event.volume_ml]
    figure = Figure((9, 3.3), layout="constrained")
    trend, brain = figure.subplots(1, 2, width_ratios=[2.2, 1])

    times, volumes = np.array([(event.seconds / 3600, event.volume_ml) for event in events]).T
    trend.plot([0, onset, onset + 1, hours], [0, 0, ml, ml], "--", color=GREY, label="The true bleed")
    trend.plot(times, volumes, color=RED, label="The monitor's estimate")
    intervals = np.transpose([event.volume_interval_ml for event in events])
    trend.fill_between(times, *intervals, color=RED, alpha=0.12, linewidth=0, label="Its interval")
    words = f"Alarm, {60 * (times[0] - onset):.0f} min after the onset"
    trend.annotate(
        words,
        (times[0], volumes[0]),
        (-40, 30),
        textcoords="offset points",
        ha="right",
        arrowprops={"arrowstyle": "->"},
    )
    trend.set(title="A simulated night, with a belt of 16 electrodes", xlabel="Hours", ylabel="mL")
    trend.legend(frameon=False, loc="upper left")
    trend.spines[["top", "right"]].set_visible(False)

    last = round(3600 * (onset + 1))
    volume = stroke_eit.reconstruct(
        islice(night, last - 300, last), islice(night, 3600 * int(onset) - 300, None)
    )
    x, y, _ = (
        volume.affine[k, 3] + volume.affine[k, k] * np.arange(n) for k, n in enumerate(volume.change.shape)
    )
    change, inside = (each[:, :, volume.peak[2]].T for each in (volume.change, volume.brain))
    top = np.abs(change).max()
    brain.contourf(x, y, change, np.linspace(-top, top, 42), cmap="RdBu_r", extend="both")
    brain.contourf(x, y, inside, [-1, 0.5], colors="white")
    brain.contour(x, y, inside, [0.5], colors=GREY, linewidths=1)
    brain.add_patch(Circle(centre[:2], 10 * (3 * ml / 4 / np.pi) ** (1 / 3), fill=False, linestyle="--"))
    brain.set(title="Where it is, seen from above", aspect=1)
    brain.set_axis_off()
    return figure


if __name__ == "__main__":
    every = ["currents", "signal", "vhed", "change", *["found"] * ("STROKE_EIT_DATA" in os.environ)]
    for name in sys.argv[1:] or every:
        if figure := globals()[name]():
            figure.savefig(FOLDER / f"{name}.png", dpi=100)
