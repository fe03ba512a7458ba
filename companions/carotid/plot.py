"""A picture before and after denoising, with its outline and a model's answer."""

from matplotlib.figure import Figure

from stroke_eit.companions.carotid.scan import Scan
from stroke_eit.companions.model import Model, in_words

OUTLINE = "#f0a202"


def draw(scan: Scan, model: Model | None) -> Figure:
    figure = Figure(figsize=(13 if model else 10, 3.8), layout="constrained")
    given, denoised, removed, *rest = figure.subplots(1, 4 if model else 3)
    for axes, title, grey, darkest, brightest in (
        (given, "Picture", scan.scaled, 0, 1),
        (denoised, f"Denoised, {scan.outlined}", scan.denoised, 0, 1),
        (removed, "Removed, at 5 times the contrast", scan.scaled - scan.denoised, -0.1, 0.1),
    ):
        axes.imshow(grey, cmap="gray", vmin=darkest, vmax=brightest)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    denoised.contour(scan.region, [0.5], colors=OUTLINE, linewidths=1)
    if model:
        (axes,) = rest
        probabilities = model.probabilities(scan)
        axes.bar_label(
            axes.barh(range(len(probabilities)), probabilities, color=OUTLINE), fmt="%.2f", padding=3
        )
        axes.set_yticks(range(len(probabilities)), model.manifest.classes, parse_math=False)
        axes.set(xlim=(0, 1.15), xlabel="Probability")
        axes.set_title(f"{model.manifest.method}: research use only", fontsize=10)
        figure.suptitle(in_words(model.answer(probabilities, scan.doubt)), wrap=True, parse_math=False)
    return figure
