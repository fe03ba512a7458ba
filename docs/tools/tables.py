"""Rewrite the manual's generated tables: those of the shipped models, and those of the last `make bench`.

A table stands between `<!-- table: NAME... -->` and `<!-- end -->`. A name is `models`, or that of a file
in tests/benchmarks. A table whose benchmarks were not run is left as it is.
"""

import json
import re
from pathlib import Path

from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.training.learning.tables import table

DOCS = Path(__file__).parents[1]
BENCH = DOCS.parent / "build/bench.json"
BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def models():
    rows = []
    for name in "head", "cap", "tank", "disc":
        for mode, settings in load_bundle(SHIPPED / f"{name}.bundle").manifest.modes.items():
            test, figures = next(iter(settings.metrics["tests"].items()))
            auc, flagged, kept, specific, cleared = (
                figures[key]["value"] for key in ("auc", "flagged", "sensitivity", "specificity", "cleared")
            )
            shares = (f"{share:.1%}" for share in (flagged, 1 - kept, 1 - specific, cleared))
            rows.append([f"[`{name}`](cards/{name}.md)", f"`{mode}`", test, f"{auc:.3f}", *shares])
    shares = "Bleeds called `bleed`", "Bleeds cleared", "Others called `bleed`", "Others cleared"
    return table(["Model", "Mode", "Test", "AUC", *shares], rows)


def timings(results):
    header = ["Job", "Ours", "Baseline", "Its time", "Ratio", "Our MB", "Its MB"]
    rows = [
        [
            each["name"],
            _duration(each["seconds"]),
            each["baseline"],
            _duration(each["baseline_seconds"]),
            _digits(each["baseline_seconds"] / each["seconds"]),
            *(f"{each[key]:.0f}" if each[key] else "" for key in ("megabytes", "baseline_megabytes")),
        ]
        for each in results
    ]
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return table([header[k] for k in used], [[row[k] for k in used] for row in rows])


def growth(results):
    """Each result is the large input's, with the usual one's as its baseline."""
    rows = [
        [
            each["name"].removesuffix(", times ten"),
            _duration(each["baseline_seconds"]),
            _digits(each["seconds"] / each["baseline_seconds"]),
            _digits(each["baseline_megabytes"]),
            _digits(each["megabytes"] / each["baseline_megabytes"]),
        ]
        for each in results
    ]
    return table(["Job, on a usual input", "Time", "Grows by", "MB", "Grows by"], rows)


def _digits(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def _duration(seconds):
    return f"{_digits(seconds)} s" if seconds >= 0.1 else f"{_digits(1e3 * seconds)} ms"


def rewritten(text, results):
    def block(match):
        names = match[2].split()
        if names == ["models"]:
            return f"{match[1]}\n{models()}\n\n{match[3]}"
        groups = [[each for each in results if each["group"] == name] for name in names]
        if not all(groups):
            return match[0]
        rows = [each for group in groups for each in group]
        grown = [each for each in rows if each["baseline"] == "a tenth as much"]
        others = [each for each in rows if each not in grown]
        tables = [make(some) for make, some in [(timings, others), (growth, grown)] if some]
        return "\n".join([match[1], *(f"{each}\n" for each in tables), match[3]])

    return BLOCK.sub(block, text)


if __name__ == "__main__":
    results = json.loads(BENCH.read_text()) if BENCH.exists() else []
    for page in DOCS.glob("*.md"):
        page.write_text(rewritten(page.read_text(), results))
