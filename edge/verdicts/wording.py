"""What a verdict means, in words for the person who reads it."""

import msgspec

from stroke_eit.edge.verdicts.verdict import Verdict


class Wording(msgspec.Struct, frozen=True):
    headline: str
    meaning: str
    """What is and is not ruled out."""
    advice: str
    """What to do next."""
    left_out: str = ""
    """The electrodes, frequencies, channels and frames that the verdict does without."""


NAMED_CHANNELS = 6
HEADLINES = {
    "none": "Nothing found",
    "ischemia": "Ischemia",
    "bleed": "Bleed",
    "inconclusive": "Inconclusive",
    "bad_signal": "Bad signal",
}
CHANGE_HEADLINES = {"none": "No change", "ischemia": "Change like ischemia", "bleed": "Change like a bleed"}
POSSIBLE = "Treat a bleed as possible."


def wording(verdict: Verdict) -> Wording:
    headlines = HEADLINES | CHANGE_HEADLINES if verdict.mode == "change" else HEADLINES
    return Wording(
        headlines[verdict.verdict], _meaning(verdict) + _odds(verdict), _advice(verdict), _left_out(verdict)
    )


def _advice(verdict: Verdict) -> str:
    if verdict.verdict == "bad_signal":
        return "Fix the cause and scan again."
    if verdict.verdict == "bleed":
        return "Treat it as a bleed until imaging shows otherwise."
    if verdict.conflict:
        return f"{POSSIBLE} Check which side is weak, and correct it if it is wrong."
    if verdict.verdict == "inconclusive":
        if not verdict.explained:
            return f"{POSSIBLE} Check the electrodes and the settings, then scan again."
        if verdict.mode == "change":
            return f"{POSSIBLE} Keep the subject still and scan again."
        return f"{POSSIBLE} Scanning again will not help: take a baseline, and watch for change."
    if verdict.verdict == "none" and verdict.mode == "change":
        return "Keep watching for change against the same baseline."
    return (
        "Confirm by imaging before acting on it."
        if verdict.bleed_excluded
        else f"{POSSIBLE} Only imaging can tell."
    )


def _odds(verdict: Verdict) -> str:
    if not (odds := verdict.bleed_odds):
        return ""
    stated = (
        f"{odds:.2g} to 1" if 1 <= odds < 10 else f"{odds:.0f} to 1" if odds >= 1 else f"1 to {1 / odds:.3g}"
    )
    return f" If a stroke explains the weak side, the odds of bleed against ischemia are {stated}."


def _left_out(verdict: Verdict) -> str:
    parts = {
        "electrodes": ", ".join(map(str, verdict.lost_electrodes)),
        "frequencies": ", ".join(f"{hz:g} Hz" for hz in verdict.dropped_hz),
        "channels": ", ".join(
            "{}-{}/{}-{}".format(*each) for each in verdict.missing_channels[:NAMED_CHANNELS]
        )
        + (f" and {more} more" if (more := len(verdict.missing_channels[NAMED_CHANNELS:])) else ""),
        "frames with a glitch": verdict.dropped_frames,
    }
    return " ".join(f"Left out {name}: {named}." for name, named in parts.items() if named)


def _meaning(verdict: Verdict) -> str:
    change = verdict.mode == "change"
    if verdict.verdict == "bleed":
        size = f" of about {verdict.volume_ml:.0f} mL" if verdict.volume_ml else ""
        side = f" on the {verdict.side}" if verdict.side else ""
        return f"The signal fits a {'new or growing ' if change else ''}bleed{size}{side}."
    if verdict.bleed_excluded:
        size = f" of {verdict.covers_ml:g} mL or more" if verdict.covers_ml else ""
        return f"A {'new ' if change else ''}bleed{size} is excluded."
    if change and verdict.verdict in ("none", "ischemia"):
        return "A bleed is not excluded: an old one does not show, and a shrinking one looks like ischemia."
    return "A bleed is not excluded."
