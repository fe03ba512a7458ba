"""The paper's Figure 4: the channel that a bleed at the front changes most."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.training.learning.card import table
from stroke_eit.training.simulation.shards import generator
from stroke_eit.training.studies.mcdermott.frames import Simulated, draw
from stroke_eit.training.studies.paper import Load, Plot

FRAMES = 250
CAPTION = (
    "The channel of largest difference, for a bleed at the front of the base head. Electrode 1 is at the "
    "nose, between 16 and 2. The paper also finds electrodes beside the bleed."
)


def largest_difference(load: Load) -> Iterator[str | Plot]:
    figure, rows = Figure(figsize=(12, 6), layout="constrained"), []
    for panels, snr_db in zip(figure.subplots(2, 2, sharey=True), (80, 40), strict=True):
        for axes, ml in zip(panels, (30, 60), strict=True):
            clean = Simulated(FRAMES, ml=(ml,), places=("north",)).clean(load)
            ohms, bleed, _ = draw(*clean, FRAMES, snr_db, generator(0, "channel", snr_db, ml))
            difference = ohms[bleed].mean(axis=0) - ohms[~bleed].mean(axis=0)
            channel = int(np.abs(difference).argmax())
            healthy, bled = np.abs(ohms[~bleed, channel]), np.abs(ohms[bleed, channel])
            change = bled.mean() - healthy.mean()
            name, shown = _electrodes(channel), f"{change / healthy.mean():+.1%}"
            rows.append([f"{ml} mL", f"{snr_db} dB", name, shown, f"{abs(change) / healthy.std():.0f}"])
            axes.plot(np.c_[healthy, bled], ".", label=["healthy", "bleed"])
            axes.set(title=f"{ml} mL, {snr_db} dB: {name}", xlabel="frame", ylabel="ohms")
    axes.legend()
    yield table(["Bleed", "Noise", "Channel of largest difference", "Change", "Over the noise's sd"], rows)
    yield Plot("channel", CAPTION, figure)


def _electrodes(channel: int) -> str:
    currents = SKIP_2.currents[channel]
    places = currents.argmax(), currents.argmin(), SKIP_2.plus[channel], SKIP_2.minus[channel]
    return "drive {}-{}, sense {}-{}".format(*(SKIP_2.numbers[place] for place in places))
