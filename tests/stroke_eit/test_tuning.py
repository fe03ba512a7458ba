import json
import subprocess
import sys
from dataclasses import replace

import pytest
from msgspec import structs

import stroke_eit
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.export.upgrading import with_physical_check
from tests.stroke_eit.studies import in_turn, run, write_study
from tests.tanks import METAL, PLASTIC, tank


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), in_turn(45))


def tank_with(path, files=None, **changes):
    bundle = load_bundle("tank")
    manifest = structs.replace(bundle.manifest, **changes)
    replace(bundle, manifest=manifest, files=bundle.files | (files or {})).save(path)
    return path


def test_evaluate_names_each_result_and_counts_the_verdicts(labels):
    result = json.loads(run("evaluate", labels.parent, "--model", "tank", "--json").stdout)
    assert (result["mode"], result["subjects"], result["confusion"][2]) == ("single", 45, [0, 0, 15, 0, 0])
    first = result["recordings"][0]
    assert (first["file"], first["label"], first["verdict"]) == (
        str(labels.parent / "bleed/11.seit"),
        "bleed",
        "bleed",
    )
    lines = [line.split() for line in run("evaluate", labels, "--model", "tank").stdout.splitlines()]
    assert ["bleed", "0", "0", "15", "0", "0"] in lines
    assert ["bleed", "bleed", str(labels.parent / "bleed/2.seit")] in [line[:2] + line[3:] for line in lines]


def test_one_baseline_serves_a_folder(labels):
    arguments = "--model", "tank", "--json", "--reference", labels.parent / "none/0.seit"
    result = json.loads(run("evaluate", labels.parent, *arguments).stdout)
    assert (result["mode"], result["confusion"][2]) == ("change", [0, 0, 15, 0, 0])


def test_the_commands_of_a_study_import_no_training_library():
    imports = ", ".join(
        f"stroke_eit.commands.{name}" for name in ("evaluate", "calibrate", "features", "pack")
    )
    code = f"import sys, {imports}; print(*{{'torch', 'sklearn', 'onnx', 'skfem'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_a_study_of_twenty_is_told_what_it_supports_and_keeps_its_right_answers(tmp_path):
    labels, out = write_study(tmp_path, in_turn(20), snr_db=(55, 70, 45, 60)), tmp_path / "mine.bundle"
    beforehand = run("calibrate", labels, "--model", "tank").stderr
    assert "5 calibration subjects with a bleed can support a sensitivity of 0.549" in beforehand
    assert "0.99 needs 299" in beforehand

    assert run("calibrate", labels, "--model", "tank", "--out", out, "--sensitivity", 0.549).exit_code == 0
    shipped, mine = (Classifier(load_bundle(each)) for each in ("tank", out))
    right = 0
    for file in tmp_path.glob("*/*.seit"):
        before, after = (model.classify(stroke_eit.read(file)) for model in (shipped, mine))
        right += before.verdict == file.parent.name
        assert after.verdict == file.parent.name or before.verdict != file.parent.name
        assert not after.bleed_excluded
    assert right >= 18
    assert "only 0.549" in mine.classify(tank()).reason


def test_a_baseline_that_few_cases_clear_excludes_nothing(labels, tmp_path):
    run("calibrate", labels, "--model", "tank", "--out", out := tmp_path / "mine.bundle")
    verdicts = [stroke_eit.classify(tank(PLASTIC), model, reference=tank(seed=1)) for model in ("tank", out)]
    assert [(each.verdict, each.bleed_excluded) for each in verdicts] == [
        ("ischemia", True),
        ("ischemia", False),
    ]


@pytest.mark.parametrize("command", ["calibrate", "finetune"])
def test_a_fitted_bundle_is_whole_and_knows_its_subjects(labels, tmp_path, command):
    old = tank_with(tmp_path / "old.bundle", {"tables.bin": b"further"}, format=1, body=None)
    out = tmp_path / "mine.bundle"
    result = run(command, labels, "--model", old, "--out", out, "--json")
    assert json.loads(result.stdout)["subjects"] == 9
    assert "will exclude no bleed" in result.stderr

    bundle, shipped = load_bundle(out), load_bundle("tank")
    self_test(bundle, "litert")
    assert (bundle.manifest.format, bundle.manifest.body) == (2, shipped.manifest.body)
    assert bundle.files["tables.bin"] == b"further"
    assert [mode.calibration.source for mode in bundle.manifest.modes.values()] == ["measured", "simulated"]
    assert (bundle.files["single.onnx"] != shipped.files["single.onnx"]) == (command == "finetune")
    empty = stroke_eit.classify(tank(), out)
    assert (empty.verdict, empty.bleed_excluded) == ("none", False)
    assert stroke_eit.classify(tank(METAL), out).verdict == "bleed"

    assert json.loads(run("evaluate", labels, "--model", out, "--json").stdout)["subjects"] == 9
    assert "exists already" in run(command, labels, "--model", "tank", "--out", out).stderr


def test_a_body_is_taken_only_from_a_model_of_the_same_electrodes(caplog):
    head = load_bundle("head").manifest
    assert with_physical_check(structs.replace(head, body=None)).body == head.body
    wider = structs.replace(head, body=None, limits=structs.replace(head.limits, electrodes=(32,)))
    assert with_physical_check(wider).body is None
    assert "will exclude no bleed" in caplog.text


def test_a_study_without_bleeds_sets_no_threshold(tmp_path):
    result = run("calibrate", write_study(tmp_path, ["none"] * 3), "--model", "tank", "--out", tmp_path / "a")
    assert (result.exit_code, (tmp_path / "a").exists()) == (2, False)
    assert "is of a bleed" in result.stderr


@pytest.fixture(scope="module")
def large_study(tmp_path_factory):
    """Just enough for a sensitivity of 0.99, and one more subject's recording, which is simulated."""
    folder = tmp_path_factory.mktemp("large")
    labels = write_study(folder, ["bleed"] * 374 + ["none"] * 10, snr_db=(70,))
    stroke_eit.write(folder / "simulated.csv", [replace(tank(PLASTIC)[0], emulated=True)])
    (folder / "mixed.csv").write_text(labels.read_text() + "\nsimulated.csv,ischemia,simulated")
    return folder


@pytest.mark.parametrize(
    ("listed", "subject", "lifted"),
    [("labels.csv", "person", True), ("labels.csv", "phantom", False), ("mixed.csv", "person", False)],
)
def test_only_calibration_on_people_lets_a_head_model_exclude(large_study, tmp_path, listed, subject, lifted):
    model, out = tank_with(tmp_path / "head.bundle", purpose="head"), tmp_path / "mine.bundle"
    (profile := tmp_path / "device.toml").write_text(f'subject = "{subject}"')
    result = run("calibrate", large_study / listed, "--model", model, "--profile", profile, "--out", out)
    assert ("calibrated on people" in result.stderr) != lifted
    assert not load_bundle(out).manifest.modes["single"].calibration.provisional
    verdict = stroke_eit.classify(large_study / "none/380.seit", out)
    assert (verdict.verdict, verdict.bleed_excluded) == ("none", lifted)


def test_people_at_a_lower_sensitivity_do_not_either(large_study, tmp_path):
    rows = (large_study / "labels.csv").read_text().splitlines()
    (large_study / "fewer.csv").write_text("\n".join([rows[0], *rows[-60:]]))
    model, out = tank_with(tmp_path / "head.bundle", purpose="head"), tmp_path / "mine.bundle"
    (profile := tmp_path / "device.toml").write_text('subject = "person"')
    arguments = "--model", model, "--profile", profile, "--sensitivity", 0.92
    run("calibrate", large_study / "fewer.csv", *arguments, "--out", out)
    assert load_bundle(out).manifest.modes["single"].calibration.on_people
    verdict = stroke_eit.classify(large_study / "none/380.seit", out)
    assert (verdict.verdict, verdict.bleed_excluded) == ("none", False)
