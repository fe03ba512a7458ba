"""Choosing injections one at a time, each the one that most shrinks the bleed seen against a baseline."""

from itertools import combinations, pairwise

import numpy as np
from msgspec.structs import replace

from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.simulation.design.observer import Observer
from stroke_eit.training.simulation.devices import pattern_of, readings

MAX_CANDIDATES = 500
MAX_TRIALS = 500_000
"""Candidates tried, times electrodes. With many electrodes, each step tries a random few."""
VOLUME = 1
"""Which of the solved volumes the choice is made for."""

Pairs = tuple[tuple[int, int], ...]


def with_injections(profile: Profile, electrodes: int, injections: Pairs) -> Profile:
    """The same device, sensing as it did."""
    follows_skip = (
        profile.sense_skip is None and profile.reference_electrode is None and not profile.injections
    )
    sense_skip = profile.skip if follows_skip else profile.sense_skip
    return replace(profile, electrodes=electrodes, injections=injections, skip=0, sense_skip=sense_skip)


def numbered_pairs(pattern: Pattern) -> Pairs:
    """Each injection's source and sink, by the electrodes' own numbers."""
    return tuple(
        (pattern.numbers[drive.argmax()], pattern.numbers[drive.argmin()]) for drive in pattern.drives
    )


def propose(profile: Profile, present: Observer) -> Pairs:
    """As many injections as the profile has, and at least enough to join all the electrodes, as models need.

    With F and S the whitened drift and signals of the chosen channels, d'^2 = S'S - S'F (I + F'F)^-1 F'S,
    and each of those products is a sum over the injections.
    """
    own = present.pattern
    scalp = sorted(number for position, number in enumerate(own.numbers) if position != own.reference)
    pairs, rng = list(combinations(scalp, 2)), np.random.default_rng(0)
    if len(pairs) > MAX_CANDIDATES:
        some = rng.choice(len(pairs), MAX_CANDIDATES - len(scalp), replace=False)
        pairs = sorted({*(pairs[k] for k in some), *pairwise(scalp)})  # the chain can join any electrode
    pattern = pattern_of(replace(with_injections(profile, own.electrodes, tuple(pairs)), hz=own.frequencies))
    pattern = pattern.select(~pattern.senses_driven)
    noise, candidates = np.sqrt(2) * present.noise, np.array(numbered_pairs(pattern))
    drift = Observer(present.bleeds, pattern, 0).drift / noise
    signals = readings(pattern, {hz: each[VOLUME] for hz, each in present.bleeds.changes.items()}) / noise
    parts = [(drift[:, mine], signals[:, mine]) for mine in (pattern.injection == np.c_[: len(candidates)])]
    ff, fs = np.array([f @ f.T for f, _ in parts]), np.array([f @ s.T for f, s in parts])
    ss = np.array([np.sum(s**2, axis=1) for _, s in parts])

    count, chosen = max(len(own.drives), len(scalp) - 1), list[int]()
    piece = np.arange(max(scalp) + 1)  # of the electrodes that the chosen injections join
    for step in range(min(count, len(candidates))):
        free = np.ones(len(candidates), bool)
        if count - step < len(set(piece[scalp])):
            free = piece[candidates[:, 0]] != piece[candidates[:, 1]]
        free[chosen] = False
        tried = rng.permutation(np.flatnonzero(free))[: max(MAX_TRIALS // (count * len(scalp)), 8)]
        mixed = fs[tried] + fs[chosen].sum(axis=0)
        hidden = np.linalg.inv(ff[tried] + ff[chosen].sum(axis=0) + np.eye(len(drift))) @ mixed
        squared = ss[tried] + ss[chosen].sum(axis=0) - np.sum(mixed * hidden, axis=1)
        chosen.append(tried[np.log(squared.clip(1e-300)).mean(axis=1).argmax()])
        source, sink = piece[candidates[chosen[-1]]]
        piece[piece == sink] = source
    return tuple(sorted(map(tuple, candidates[chosen].tolist())))
