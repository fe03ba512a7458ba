"""The figure of `stroke-eit plot`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from stroke_eit.edge.drawing import ANATOMY, CONDUCTIVE, RESISTIVE, Look
from stroke_eit.edge.imaging.picture import AXIS, DIRECTIONS, Picture

COLOURS = LinearSegmentedColormap.from_list(
    "contrast", ["#0b4a8a", RESISTIVE, "white", CONDUCTIVE, "#8e150e"]
)


def figure(picture: Picture, look: Look, numbers: tuple[int, ...], title: str, caption: str) -> Figure:
    """`numbers` are the electrodes', counter-clockwise from the nose."""
    colours = "Greys" if look == "anatomy" else COLOURS
    drawn = Figure((10, 5.2), layout="constrained")
    axes = drawn.subplot_mosaic([["head", "curves"], ["head", "all"]], width_ratios=[1.35, 1])
    drawn.suptitle(title, fontweight="bold", parse_math=False)
    drawn.supxlabel(caption, fontsize="small", wrap=True, parse_math=False)

    image = axes["head"].imshow(
        picture.image,
        colours,
        CenteredNorm(),
        origin="lower",
        extent=(-1, 1, -1, 1),
        interpolation="bilinear",
    )
    drawn.colorbar(image, label="resistive (-)    contrast    conductive (+)", shrink=0.7)
    _draw_head(axes["head"], numbers)
    if look == "finding":
        place, value = picture.peak
        axes["head"].plot(
            place.real, place.imag, "w+" if value > 0 else "w_", markersize=12, markeredgewidth=2
        )
    else:
        axes["head"].set_title(ANATOMY if look == "anatomy" else "No finding: this is noise, scaled up.")

    axes["curves"].axhline(0, color="0.7", linewidth=0.7)
    axes["curves"].plot(AXIS, picture.profiles[0], "k-", label="left to right")
    axes["curves"].plot(AXIS, picture.profiles[DIRECTIONS // 2, ::-1], "k--", label="back to nose")
    axes["curves"].set(title="VHED profiles", xlim=(-1, 1), xticks=[-1, 0, 1], ylabel="summed contrast")
    axes["curves"].legend(frameon=False, fontsize="small")

    half_step = 90 / DIRECTIONS
    extent = -1, 1, -half_step, 180 - half_step
    axes["all"].imshow(
        picture.profiles, colours, CenteredNorm(), origin="lower", extent=extent, aspect="auto"
    )
    axes["all"].set(
        xlabel="position, in radii",
        xticks=[-1, 0, 1],
        ylabel="direction of k, degrees",
        yticks=[0, 45, 90, 135],
    )
    return drawn


def _draw_head(axes: Axes, numbers: tuple[int, ...]) -> None:
    axes.images[0].set_clip_path(axes.add_patch(Circle((0, 0), 1, fill=False, color="0.3")))
    axes.plot([-0.17, 0, 0.17], [0.985, 1.24, 0.985], color="0.3", linewidth=1)
    for position, number in enumerate(numbers):
        z = 1.08j * np.exp(2j * np.pi * position / len(numbers))
        axes.text(z.real, z.imag, str(number), ha="center", va="center", fontsize="x-small", color="0.4")
    for x, y, word in (0, 1.31, "Nose"), (-1.32, 0, "Left"), (1.34, 0, "Right"):
        axes.text(x, y, word, ha="center", va="center", fontweight="bold")
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.2, 1.4))
    axes.set_axis_off()
