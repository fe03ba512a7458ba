"""Make frames from your own numbers, and classify a saline tank that holds metal or plastic.

The numbers come from a closed form, which the model was not trained on. Put your own in their place.
"""

import numpy as np

import stroke_eit

PATTERN = stroke_eit.Pattern.skip(16)  # drive each pair of neighbours, and sense on the other pairs
AMPERES = 0.001
METAL, PLASTIC = 1.0, -1.0  # (object - water) / (object + water), in conductivity


def tank(contrast=0.0, centre=0.4j, radius=0.25, seed=0):
    """Eight frames of a tank of radius 1 with one round object. Electrode 1 is at +y."""
    rim = 1j * np.exp(2j * np.pi * np.arange(16) / 16)
    # This map keeps the physics, and moves the object to the middle.
    angle = np.angle((rim - centre) / (1 - np.conj(centre) * rim))
    n = np.arange(1, 20)[:, None, None]
    echo = contrast * radius ** (2 * n)
    water = -np.log(np.abs(rim - rim[:, None]) + np.eye(16))
    inside = np.sum(-2 * echo / (1 + echo) * np.cos(n * (angle - angle[:, None])) / n, axis=0)
    ohms = 100 * np.sum(PATTERN.currents @ (water + inside) * PATTERN.sensing, axis=1)

    noise = np.random.default_rng(seed).normal(0, 1e-3 * ohms.std(), (8, PATTERN.channels))
    return [stroke_eit.Frame(PATTERN, AMPERES * (ohms + each), AMPERES) for each in noise]


if __name__ == "__main__":
    empty = tank(seed=1)
    verdicts = {
        name: stroke_eit.classify(tank(contrast), model="tank", reference=empty)
        for name, contrast in [("water", 0.0), ("plastic", PLASTIC), ("metal", METAL)]
    }
    for name, verdict in verdicts.items():
        print(f"{name:8} {verdict.verdict:9} bleed excluded: {verdict.bleed_excluded}")
