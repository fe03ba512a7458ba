"""What a verdict means, in words for the person who reads it."""

import msgspec

from stroke_eit.edge.verdicts.verdict import Verdict


class Wording(msgspec.Struct, frozen=True):
    headline: str
    meaning: str
    """What is and is not ruled out."""
    advice: str
    """What to do next; empty where the verdict stands."""


HEADLINES = {
    "none": "Nothing found",
    "ischemia": "Ischemia",
    "bleed": "Bleed",
    "inconclusive": "Inconclusive",
    "bad_signal": "Bad signal",
}
CHANGE_HEADLINES = {"none": "No change", "ischemia": "Change like ischemia", "bleed": "Change like a bleed"}
ADVICE = {
    "inconclusive": "Treat a bleed as possible. Check the belt, keep the subject still and scan again.",
    "bad_signal": "Fix the cause and scan again.",
}


def wording(verdict: Verdict) -> Wording:
    headlines = HEADLINES | CHANGE_HEADLINES if verdict.mode == "change" else HEADLINES
    return Wording(headlines[verdict.verdict], _meaning(verdict), ADVICE.get(verdict.verdict, ""))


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
