"""From frames to a verdict."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Features
from stroke_eit.edge.features.dn import dn_fit, dn_matrices
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.faults import BadSignal, Contact
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.check import Scan
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.decision import Decision, decide
from stroke_eit.edge.verdicts.runtimes import file_kind, open_network
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.scanner import Observation, Refused, Scanner
from stroke_eit.edge.verdicts.verdict import BLEED, CAUTION, CLASSES, ISCHEMIA, Side, Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame


class Judged(NamedTuple):
    mode: Mode
    decision: Decision


class Classifier:
    """`subject` is the profile's word for what is connected: "person", "phantom" or "unstated"."""

    def __init__(self, bundle: Bundle, runtime: str = "onnxruntime", subject: str = "unstated") -> None:
        self.bundle, self.runtime, self.subject = bundle, runtime, subject
        self._manifest = manifest = bundle.manifest
        if subject == "phantom" and manifest.purpose == "head":
            raise InputError(
                "a phantom's profile may exceed the patient limit, so it cannot run a head model"
            )
        kind = file_kind(runtime)
        self.networks = {
            mode: open_network(runtime, bundle.files[f"{mode}.{kind}"]) for mode in manifest.modes
        }
        self.scanner = Scanner(manifest)
        self.extractor = lru_cache(8)(manifest.features.extractor)
        self._holds_bleed = lru_cache(2)(self._judge_reference)

    def classify(
        self,
        frames: Iterable[Frame],
        reference: Scan | BadSignal | None = None,
        weak_side: Side | None = None,
    ) -> Verdict:
        """One verdict for all the frames, in bounded memory. Unsound data give `bad_signal`."""
        if isinstance(reference, BadSignal):
            reason = f"in the reference, {reference}"
            return Verdict(verdict="bad_signal", mode="change", model=self._manifest.name, reason=reason)
        with np.errstate(all="ignore"):  # damaged data may overflow; what is not finite ends as bad_signal
            mode, decision = max(map(self._judge, self.scanner.observe(frames, reference)), key=_caution)
            decision = self._restrained(decision, weak_side)
            excluded = decision.outcome in ("none", "ischemia") and not (
                reference and self._holds_bleed(reference)
            )
        settings, p = self._manifest.modes.get(mode), decision.probabilities
        return Verdict(
            verdict=decision.outcome,
            bleed_excluded=excluded,
            mode=mode,
            model=self._manifest.name,
            threshold=decision.threshold,
            probabilities=dict(zip(CLASSES, p, strict=True)) if p else None,
            side=decision.side,
            volume_ml=decision.volume_ml,
            covers_ml=settings.covers_ml if settings else None,
            reason=decision.reason,
        )

    def classify_sample(self, sample: Sample) -> Verdict:
        return self.classify(sample.frames, self.baseline(sample.reference) if sample.reference else None)

    def baseline(self, frames: Iterable[Frame]) -> Scan:
        """The first of the longest steady stretches, to be given as a reference. Raises `BadSignal`."""
        return self._steadiest(self.scanner.observe(frames, mode="change")).scan

    def baseline_or_fault(self, frames: Iterable[Frame]) -> Scan | BadSignal:
        """For `classify`, which turns an unsound reference into a verdict."""
        try:
            return self.baseline(frames)
        except BadSignal as error:
            return error

    def contacts(self, frames: list[Frame]) -> list[Contact]:
        """The state of each electrode in the latest of these frames."""
        with np.errstate(all="ignore"):
            *_, latest = self.scanner.observe(frames)
        faults = latest.error.faults if isinstance(latest, Refused) else latest.scan.faults
        known = isinstance(latest, Observation) or faults
        return [
            Contact(number, position, faults.get(position) or ("good" if known else "unknown"))
            for position, number in enumerate(frames[-1].pattern.numbers)
        ]

    def dn_matrix(self, frames: Iterable[Frame], reference: Scan | None = None) -> Reals:
        """The DN matrix of the steadiest stretch, with the nose at +y. Raises `BadSignal`."""
        seen = self._steadiest(self.scanner.observe(frames, reference))
        rest, kept = without(seen.scan.pattern, seen.lost)
        fit = dn_fit(rest)
        change = fit.change(
            seen.scan.ohms[kept], seen.partner.ohms[kept] if reference and seen.partner else None
        )
        dn = dn_matrices(fit.nd_change(change[None]))[0]
        if not np.isfinite(dn).all():
            raise BadSignal("no conductivity in a disc fits the data, so they have no DN matrix")
        return dn

    def features(self, seen: Observation) -> Features:
        extract = self.extractor(seen.scan.pattern, seen.lost, seen.mode)
        return extract(seen.scan.ohms[None], seen.partner.ohms[None] if seen.partner else None)

    def _judge(self, seen: Observation | Refused) -> Judged:
        if isinstance(seen, Refused):
            return Judged(seen.mode, Decision("bad_signal", str(seen.error)))
        values, snr_db, change = self.features(seen)
        # A runtime may turn NaN into a number, so it never sees one.
        outputs = self.networks[seen.mode](values)[0].tolist() if np.isfinite(values.sum()) else [np.nan]
        calibration = self._manifest.modes[seen.mode].calibration
        return Judged(seen.mode, decide(outputs, snr_db.item(), len(seen.lost), change.item(), calibration))

    def _restrained(self, decision: Decision, weak_side: Side | None) -> Decision:
        if weak_side and decision.side == weak_side:
            reason = f"the finding is on the {weak_side}, but a weak {weak_side} side points to the other"
        elif (
            self.subject == "person"
            and self._manifest.purpose != "head"
            and decision.outcome in ("none", "ischemia")
        ):
            reason = f"a {self._manifest.purpose} model cannot exclude a bleed in a person"
        else:
            return decision
        return decision._replace(outcome="inconclusive", reason=reason, volume_ml=None)

    def _judge_reference(self, reference: Scan) -> bool:
        """Whether a bleed may have been there already, where no change would show it."""
        if self._manifest.purpose == "head" or "single" not in self._manifest.modes:
            return True
        alone = Observation("single", 1, reference, None, frozenset(reference.faults))
        return self._judge(alone).decision.outcome in ("bleed", "bad_signal")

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
