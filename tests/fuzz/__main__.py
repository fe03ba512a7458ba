"""`python -m tests.fuzz TARGET [libFuzzer flags]` runs atheris on one parser, for ten minutes by default."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["stroke_eit.firmware_interface"]):
    import stroke_eit.firmware_interface.files.act3
    import stroke_eit.firmware_interface.files.containers
    import stroke_eit.firmware_interface.files.native
    import stroke_eit.firmware_interface.files.sciospec
    import stroke_eit.firmware_interface.files.swisstom
    import stroke_eit.firmware_interface.files.table
    import stroke_eit.firmware_interface.files.vector_text  # noqa: F401
    from tests.fuzz.targets import TARGETS

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"name one of: {', '.join(TARGETS)}")
name, *flags = sys.argv[1:]
corpus = Path("build/fuzz", name)
corpus.mkdir(parents=True, exist_ok=True)
for index, seed in enumerate(TARGETS[name].seeds()):
    (corpus / f"seed{index}").write_bytes(seed)
# Instrumented code leaks a little on every run, so the limit on memory is generous.
defaults = ["-max_total_time=600", "-timeout=60", "-rss_limit_mb=2048", "-print_final_stats=1"]
atheris.Setup([name, *defaults, f"-artifact_prefix={corpus}-", *flags, str(corpus)], TARGETS[name].__call__)
atheris.Fuzz()
