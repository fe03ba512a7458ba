import io
import json
import os
import subprocess
import zipfile
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.home import home
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle, parse_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.errors import InputError

MODELS = sorted(path.stem for path in SHIPPED.glob("*.bundle"))
TANK = (SHIPPED / "tank.bundle").read_bytes()
TFLITE_RUNTIME = Path(__file__).parents[3] / "build/tflite-runtime/bin/python"


def edited(name, change):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(TANK)) as old, zipfile.ZipFile(content, "w") as new:
        for each in old.namelist():
            if (data := change(old.read(each)) if each == name else old.read(each)) is not None:
                new.writestr(each, data)
    return content.getvalue()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("runtime", ["onnxruntime", "litert"])
def test_shipped_models_pass_their_self_test(model, runtime):
    bundle = load_bundle(model)
    self_test(bundle, runtime)
    classes = {"ischemia", "bleed"} if model == "disc" else {"none", "ischemia", "bleed"}
    assert classes <= {sample.expected for sample in bundle.samples}
    assert (SHIPPED / f"{model}.bundle").stat().st_size < 8e6


ANSWERS = """
import json, sys
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
model = Classifier(load_bundle(sys.argv[1]), sys.argv[2])
verdicts = map(model.classify_sample, model.bundle.samples)
print(json.dumps([[v.verdict, v.probabilities] for v in verdicts]))
"""


@pytest.mark.skipif(not TFLITE_RUNTIME.exists(), reason="`make test` builds its environment, on Python 3.11")
@pytest.mark.parametrize("model", MODELS)
def test_the_real_tflite_runtime_agrees(model, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(TFLITE_RUNTIME.parents[1] / "numba")}
    answers = subprocess.check_output(
        [TFLITE_RUNTIME, "-c", ANSWERS, model, "tflite-runtime"], env=environment
    )
    for sample, (verdict, probabilities) in zip(load_bundle(model).samples, json.loads(answers), strict=True):
        assert verdict == sample.expected
        assert probabilities == pytest.approx(sample.probabilities, abs=1e-4)


def test_a_missing_runtime_says_how_to_install_it():
    with pytest.raises(InputError, match=r"pip install 'stroke-eit\[tflite-runtime\]'"):
        Classifier(load_bundle("tank"), "tflite-runtime")


def test_the_self_test_notices_exchanged_networks():
    bundle = load_bundle("tank")
    wrong = replace(bundle, files=bundle.files | {"single.onnx": bundle.files["change.onnx"]})
    with pytest.raises(InputError, match="self-test failed"):
        self_test(wrong)


def test_an_installed_model_takes_the_place_of_the_shipped_one():
    bundle = load_bundle("tank")
    changed = replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, precision="int8"))
    changed.save(home() / "models/tank.bundle")
    assert load_bundle("tank").digest == changed.digest != bundle.digest


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (TANK[: len(TANK) // 2], "damaged"),
        (edited("single.onnx", lambda data: data[:-1] + b"x"), "checksum"),
        (edited("change.tflite", lambda data: None), "lacks 'change.tflite'"),
        (edited("manifest.json", lambda data: data.replace(b'"format": 2', b'"format": 3')), "format 3"),
        (
            edited("manifest.json", lambda data: data.replace(b'"exclude_below": 0', b'"exclude_below": 9')),
            "0.5",
        ),
        (edited("manifest.json", lambda data: b"[]"), "damaged"),
    ],
    ids=range(7),
)
def test_a_damaged_bundle_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "x.bundle").write_bytes(content)
    with pytest.raises(InputError, match=f"x.bundle: .*{cause}"):
        load_bundle(tmp_path / "x.bundle")


def test_a_bundle_keeps_its_digest_when_the_manifest_gains_a_field():
    older = edited("manifest.json", lambda data: data.replace(b'"precision": "float32",', b""))
    stored = zipfile.ZipFile(io.BytesIO(older)).read("manifest.json")
    assert parse_bundle(older).digest == sha256(stored).hexdigest() != parse_bundle(TANK).digest


@given(st.integers(-600, 600), st.integers(1, 255))
def test_a_flipped_byte_is_refused_or_changes_nothing(at, flip):
    content = bytearray(TANK)
    content[at] ^= flip
    try:
        digest = parse_bundle(bytes(content)).digest
    except InputError:
        return
    assert digest == parse_bundle(TANK).digest


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="tank"):
        load_bundle("thank")
