"""From frames to a verdict."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Extractor, Features
from stroke_eit.edge.features.dn import dn_fit, dn_matrices
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.faults import BadSignal, Contact
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.electrodes import unjudged
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.decision import Decision, decide
from stroke_eit.edge.verdicts.evidence import PhysicalCheck, restrained
from stroke_eit.edge.verdicts.manifest import FULL_SENSITIVITY, OUTPUTS, Output
from stroke_eit.edge.verdicts.record import Record
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.scanner import Observation, Refused, Scanner
from stroke_eit.edge.verdicts.verdict import BLEED, CAUTION, CLASSES, ISCHEMIA, Side, Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame


class Judged(NamedTuple):
    mode: Mode
    decision: Decision
    explained: bool = False
    outputs: dict[Output, float] | None = None


class Classifier:
    """`subject` is the profile's word for what is connected: "person", "phantom" or "unstated"."""

    def __init__(self, bundle: Bundle, runtime: str = "onnxruntime", subject: str = "unstated") -> None:
        self.bundle, self.runtime, self.subject = bundle, runtime, subject
        self._manifest = manifest = bundle.manifest
        self.networks = {mode: bundle.network(mode, runtime) for mode in manifest.modes}
        self.scanner = Scanner(manifest)
        extractor: Callable[..., Extractor] = manifest.features.extractor
        self.extractor = lru_cache(8)(extractor)
        self.physical_check = manifest.body and PhysicalCheck(manifest.body)
        self._is_cleared = lru_cache(2)(self._clears_alone)

    def classify(
        self, frames: Iterable[Frame], baseline: Scan | BadSignal | None = None, weak_side: Side | None = None
    ) -> Verdict:
        """One verdict for all the frames, in bounded memory. Unsound data give `bad_signal`."""
        if isinstance(baseline, BadSignal):
            reason = f"in the baseline, {baseline}"
            return Verdict(verdict="bad_signal", mode="change", model=self._manifest.name, reason=reason)
        record = Record()
        with np.errstate(all="ignore"):  # damaged data may overflow; what is not finite ends as bad_signal
            judged = max(self._judge_each(self.scanner.observe(frames, baseline), record), key=_caution)
            decision = self._restrained(judged.decision, weak_side)
            obstacle = self._obstacle_to_excluding(judged.mode, baseline) if decision.clears else ""
        settings, p = self._manifest.modes.get(judged.mode), decision.probabilities
        return Verdict(
            verdict=decision.outcome,
            bleed_excluded=decision.clears and not obstacle,
            mode=judged.mode,
            model=self._manifest.name,
            threshold=decision.threshold,
            probabilities=dict(zip(CLASSES, p, strict=True)) if p else None,
            side=decision.side,
            volume_ml=decision.volume_ml,
            covers_ml=settings.covers_ml if settings else None,
            reason=decision.reason or obstacle,
            explained=judged.explained,
            conflict=decision.conflict,
            bleed_odds=_bleed_odds(judged, weak_side),
            **record.fields(),
        )

    def classify_sample(self, sample: Sample) -> Verdict:
        return self.classify(
            sample.frames, self.baseline_or_fault(sample.reference) if sample.reference else None
        )

    def baseline(self, frames: Iterable[Frame]) -> Scan:
        """The first of the longest steady stretches. Raises `BadSignal`."""
        return self._steadiest(self.scanner.observe(frames, mode="change")).scan

    def baseline_or_fault(self, frames: Iterable[Frame]) -> Scan | BadSignal:
        """For `classify`, which turns an unsound baseline into a verdict."""
        try:
            return self.baseline(frames)
        except BadSignal as error:
            return error

    def contacts(self, frames: list[Frame]) -> list[Contact]:
        """The state of each electrode in the latest of these frames, by its position in them."""
        recorded = frames[-1].pattern
        with np.errstate(all="ignore"):
            *_, latest = self.scanner.observe(frames)
        if isinstance(latest, Refused):
            faults, sound = latest.error.faults, latest.error.sound
        else:
            faults = latest.scan.faults
            sound = set(range(recorded.electrodes)) - unjudged(latest.scan.pattern, latest.lost)
        order = self.scanner.placed(recorded).numbers if faults or sound else recorded.numbers
        states = {
            number: faults.get(p) or ("good" if p in sound else "unknown") for p, number in enumerate(order)
        }
        return [Contact(number, position, states[number]) for position, number in enumerate(recorded.numbers)]

    def dn_matrix(self, frames: Iterable[Frame], baseline: Scan | None = None) -> Reals:
        """The DN matrix of the steadiest stretch, with the nose at +y. Raises `BadSignal`."""
        seen = self._steadiest(self.scanner.observe(frames, baseline))
        if seen.scan.pattern.layout:
            raise BadSignal("only a ring has a DN matrix: for a picture of other layouts, use reconstruct")
        rest, kept = without(seen.scan.pattern, seen.lost)
        fit = dn_fit(rest)
        change = fit.change(seen.scan.ohms[kept], seen.baseline.ohms[kept] if seen.baseline else None)
        dn = dn_matrices(fit.nd_change(change[None]))[0]
        if not np.isfinite(dn).all():
            raise BadSignal("no conductivity in a disc fits the data, so they have no DN matrix")
        return dn

    def features(self, seen: Observation) -> Features:
        scan, baseline = seen.scan, seen.baseline
        extract = self.extractor(scan.pattern, seen.lost, seen.mode)
        if getattr(self._manifest.features, "spectral", False):
            return extract(
                scan.spectrum[None], baseline and baseline.spectrum[None], np.array(scan.frequencies)
            )
        if seen.mode == "two_frequency":
            return extract(scan.spectrum[-1:], scan.spectrum[:1])
        return extract(scan.spectrum[-1:], baseline and baseline.spectrum[-1:])

    def _judge_each(self, observations: Iterable[Observation | Refused], record: Record) -> Iterator[Judged]:
        for seen in observations:
            judged = self._judge(seen)
            # A brief stretch is left out only if no body could have given it, or it might hide an object.
            if seen.passing and judged.decision.outcome == "bad_signal":
                record.dropped_frames += seen.frames
                continue
            if isinstance(seen, Observation):
                record.add(seen)
            yield judged

    def _judge(self, seen: Observation | Refused) -> Judged:
        if isinstance(seen, Refused):
            return Judged(seen.mode, Decision("bad_signal", str(seen.error)))
        values, snr_db, change = self.features(seen)
        # A runtime may turn NaN into a number, so it never sees one.
        row = self.networks[seen.mode](values)[0].tolist() if np.isfinite(values.sum()) else [np.nan]
        outputs, calibration = self._manifest.named(row), self._manifest.modes[seen.mode].calibration
        in_order = [outputs.get(name, 0.0) for name in OUTPUTS]
        decision = decide(in_order, snr_db.item(), len(seen.lost), change.item(), calibration)
        if not self.physical_check:
            return Judged(seen.mode, decision)
        evidence = self.physical_check(seen)
        return Judged(seen.mode, restrained(decision, evidence), not evidence.doubt, outputs)

    def _restrained(self, decision: Decision, weak_side: Side | None) -> Decision:
        if weak_side and decision.side == weak_side:
            found = "a bleed" if decision.outcome == "bleed" else "ischemia"
            reason = (
                f"the signal fits {found} on the {weak_side}, but a weak {weak_side} side points to the other"
            )
            conflict = CLASSES[BLEED if decision.outcome == "bleed" else ISCHEMIA]
            return decision.withheld(reason)._replace(side=weak_side, conflict=conflict)
        if self.subject == "person" and self._manifest.purpose != "head" and decision.clears:
            return decision.withheld(f"a {self._manifest.purpose} model cannot exclude a bleed in a person")
        return decision

    def _obstacle_to_excluding(self, mode: Mode, baseline: Scan | None) -> str:
        """Why a verdict of `none` or `ischemia` still does not exclude a bleed; empty if it does."""
        calibration = self._manifest.modes[mode].calibration
        if not self.physical_check:
            return "this bundle holds no physical check: export or calibrate it again"
        if calibration.provisional:
            return f"its calibration supports a sensitivity of only {calibration.sensitivity:g}"
        if self._manifest.purpose == "head":
            if baseline:
                return "a bleed that was there at the baseline would not show"
            if not calibration.on_people or calibration.sensitivity < FULL_SENSITIVITY:
                return "this model has not been calibrated on people to its full sensitivity"
        if baseline and not self._is_cleared(baseline):
            return "the baseline, judged alone, may hold a bleed"
        return ""

    def _clears_alone(self, baseline: Scan) -> bool:
        try:
            judged = self._judge(self.scanner.alone(baseline))
        except BadSignal:
            return False
        return judged.decision.clears and not self._manifest.modes[judged.mode].calibration.provisional

    @staticmethod
    def _steadiest(observations: Iterator[Observation | Refused]) -> Observation:
        with np.errstate(all="ignore"):
            best = max(observations, key=lambda seen: seen.frames if isinstance(seen, Observation) else 0)
        if isinstance(best, Refused):
            raise best.error
        return best


def _caution(judged: Judged) -> tuple[int, float]:
    outcome, p = judged.decision.outcome, judged.decision.probabilities
    return CAUTION.index(outcome), p[ISCHEMIA if outcome == "ischemia" else BLEED] if p else 0.0


def _bleed_odds(judged: Judged, weak_side: Side | None) -> float | None:
    if not (weak_side and judged.explained and judged.outputs and judged.decision.probabilities):
        return None
    logit = judged.outputs.get("bleed_if_right" if weak_side == "left" else "bleed_if_left")
    return None if logit is None else float(f"{math.exp(min(max(logit, -7), 7)):.3g}")


def self_test(bundle: Bundle, runtime: str = "onnxruntime") -> None:
    """Raises `InputError` unless the bundle's samples get the answers that they got at export."""
    classifier = Classifier(bundle, runtime)
    if not bundle.samples:
        raise InputError("the bundle has no samples to test itself on")
    tolerance = 1e-3 if bundle.manifest.precision == "float32" else 0.1
    for sample in bundle.samples:
        verdict = classifier.classify_sample(sample)
        got, stored = verdict.probabilities or {}, sample.probabilities or {}
        if verdict.verdict != sample.expected or any(
            abs(got[name] - stored[name]) > tolerance for name in stored
        ):
            raise InputError(f"self-test failed: {sample.name} gave {verdict.verdict} {got}, not {stored}")
