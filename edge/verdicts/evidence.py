"""The physical check, as the classifier applies it to an observation and to the network's decision."""

from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.physics import Body, TankBody
from stroke_eit.edge.physics.check import Check, Evidence
from stroke_eit.edge.physics.population import PopulationCheck
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.decision import Decision
from stroke_eit.edge.verdicts.scanner import Observation
from stroke_eit.firmware_interface.pattern import Pattern

TANK = "a tank explains the data better than this model's body does: use the tank model"


class PhysicalCheck:
    def __init__(self, body: Body) -> None:
        self._check = lru_cache(3)(body.check)
        self._baseline = lru_cache(2)(self._scan)

    def __call__(self, seen: Observation) -> Evidence:
        scan, baseline, lost = seen.scan, seen.baseline, seen.lost
        if (evidence := self._scan(scan, lost, alone=baseline is None)).doubt or baseline is None:
            return evidence
        if (evidence := self._baseline(baseline, lost, alone=False)).doubt:
            return evidence._replace(doubt=f"in the baseline, {evidence.doubt}")
        rest, kept = without(scan.pattern, lost)
        return self._check(rest).change(scan.spectrum[:, kept], baseline.spectrum[:, kept], scan.numbers)

    def _scan(self, scan: Scan, lost: frozenset[int], alone: bool) -> Evidence:
        rest, kept = without(scan.pattern, lost)
        check, ohms = self._check(rest), scan.spectrum[:, kept]
        evidence = check.scan(ohms, np.array(scan.frequencies), scan.current_stated, alone)
        if rest.layout is None and _is_rather_a_tank(check, rest, ohms[-1]):
            return evidence._replace(doubt=TANK, bleed_free=False)
        return evidence


def restrained(decision: Decision, evidence: Evidence) -> Decision:
    """Data that nothing explains get no class, and only those that need no bleed are cleared."""
    if evidence.unsound or (evidence.doubt and decision.outcome == "bad_signal"):
        return Decision("bad_signal", evidence.doubt)
    if evidence.doubt:
        return decision.withheld(evidence.doubt)
    if decision.clears and not evidence.bleed_free:
        return decision.withheld("a body without a bleed does not explain all of the signal")
    return decision


def _is_rather_a_tank(check: Check, ring: Pattern, ohms: Reals) -> bool:
    """Through one ring a head can pass for a tank, so it is not enough that the data are within its range."""
    if not isinstance(check, PopulationCheck) or check.body.tank_misfit is None:
        return False
    (least, times), own = check.body.tank_misfit, check.misfit(ohms)
    return own > least and own > least + times * _tank_check(ring).fit(ohms).sparse_misfit


_tank_check = lru_cache(2)(TankBody().check)
