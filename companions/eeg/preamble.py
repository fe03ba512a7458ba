"""What the lines above a table of samples say of its sampling rate and its unit."""

import re
from collections.abc import Sequence

from stroke_eit.companions.eeg.recording import MAX_HZ, MIN_HZ, volts_per
from stroke_eit.errors import InputError

RATE_NAME = r"(?:sampl[a-z]*[ _]?(?:rate|freq[a-z]*)|s_?rate|sfreq|fs)"
VALUE = r"(?P<value>[-+]?\d+(?:[.,' ]\d{3}(?!\d))*(?:[.,]\d+)?(?:e[-+]?\d+)?)"
WORDS = r"(?P<before>(?:[^\w]|_|\b(?:in|is|of|was|eeg)\b|{}){{0,16}}?)"
RATE = re.compile(
    rf"(?:(?<![a-z]){RATE_NAME}|sampled (?:at|to)){WORDS.format('k?hz|k?sps|samples/s[a-z]*')}"
    rf"{VALUE}[\s\"',;(\[]*(?P<after>k?)",
    re.IGNORECASE,
)
INTERVAL = re.compile(
    rf"sampl[a-z]*[ _]?(?:interval|period){WORDS.format('[muμ]?s(?:ec)?')}{VALUE}\s*(?P<after>[muμ]?s|)",
    re.IGNORECASE,
)
SUPERSEDED = re.compile(
    r"(orig[a-z]*|raw|source|initial|native|previous|old|max[a-z]*)[ _.]*$", re.IGNORECASE
)
UNIT = re.compile(r"\bunits?\b\W*(\w+)", re.IGNORECASE)
SAME_RATE = 0.01


def states_rate(line: str) -> bool:
    return bool(RATE.search(line) or INTERVAL.search(line))


def stated_rates(lines: Sequence[str]) -> list[float]:
    """In hertz. The rate that a recording had before it was resampled is not among them."""
    return [
        _hertz(match)
        for line in lines
        for match in (*RATE.finditer(line), *INTERVAL.finditer(line))
        if not SUPERSEDED.search(line[max(match.start() - 20, 0) : match.start()])
    ]


def stated_unit(lines: Sequence[str]) -> str:
    units = {volts_per(word): word for line in lines for word in UNIT.findall(line) if volts_per(word)}
    if len(units) > 1:
        raise InputError(f"it states the units {' and '.join(units.values())}: put each beside its channel")
    return next(iter(units.values()), "")


def one_rate(stated: Sequence[float], given: float | None) -> float | None:
    """`given` is the user's, which counts where the file states no rate or several."""
    if stated and max(stated) <= min(stated) * (1 + SAME_RATE):
        return stated[0]
    if stated and not given:
        rates = " and ".join(f"{hz:g}" for hz in dict.fromkeys(stated))
        raise InputError(f"its sampling rate is ambiguous, since it states {rates} Hz: give --rate")
    return given


def _hertz(match: re.Match[str]) -> float:
    """The mark in 1,000 may be decimal or part thousands, but only one reading can be an EEG's rate."""
    value, units = re.sub(r"[' ]", "", match["value"]), f"{match['before']} {match['after']}".lower()
    if match["before"].strip().endswith(","):  # its commas part cells
        value = value.partition(",")[0]
    *whole, last = re.split(r"[.,]", value)
    readings = [float(f"{''.join(whole)}.{last}" if whole else last)]
    if whole and re.fullmatch(r"\d{3}", last):
        readings.append(float("".join([*whole, last])))
    if match.re is RATE:
        rates = [each * (1000 if "k" in units else 1) for each in readings]
    else:
        second = 1e6 if re.search(r"[uμ]s", units) else 1e3 if "ms" in units else 1
        rates = [round(second / each, 2) if each else 0 for each in readings]
    return next((hz for hz in rates if MIN_HZ <= hz <= MAX_HZ), rates[0])
