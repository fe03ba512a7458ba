from dataclasses import replace

import numpy as np
import pytest

from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import write
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.studies.labelled import LabelledRecording, read_cases, split
from stroke_eit.training.studies.scoring import observe, verdicts_of
from stroke_eit.training.studies.ucl import evaluate_ucl, read_ucl
from tests.firmware_interface.test_ucl_files import write_dataset
from tests.tanks import METAL, dead, tank


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("abc"):
        write(tmp_path / f"{name}.csv", tank(seed=seed))
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "file,label,subject,reference\na.csv,none,p1,\nb.csv,bleed,p1,a.csv\nc.csv,ischemia,p2,\n",
        "\ufeffStudy 4\r\n\r\nSubject; Label; File; Reference\r\nP1;Healthy;a.csv\r\n;;;\r\n"
        'p1;"Haemorrhage";.\\b.csv;a.csv\r\np2;ISCHAEMIA;c.csv;\r\n',
        "file,label,subject,baseline\na.csv,none,017\nb.csv,bleed,\uff117.0,a.csv\nc.csv,ischemia,170\n",
        "File name\tClass\tSubject ID\tBaseline\n"
        "a.csv\tnone\t1\nb.csv\tbleed\t1\ta.csv\nc.csv\tischemia\t2\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(folder, text):
    (folder / "list.csv").write_bytes(text.encode())
    cases = [
        (case.file.name, case.label, case.subject, case.baseline) for case in read_cases(folder / "list.csv")
    ]
    assert cases == [
        ("a.csv", NONE, 0, None),
        ("b.csv", BLEED, 0, folder / "a.csv"),
        ("c.csv", ISCHEMIA, 1, None),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.csv,blood,1", "line 2: the label is 'blood'"),
        ("a.csv,none,", "line 2: the subject is missing"),
        ("a.csv,none,n/a", "line 2: the subject is missing"),
        ("a.csv,none,#REF!", "line 2: the subject is missing"),
        ("d.csv,none,1", "d.csv: No such file"),
        ("a.csv,none,1\na.csv,none,2", "the same data"),
        ("", "no recording"),
    ],
)
def test_a_wrong_list_names_the_cause(folder, rows, cause):
    (folder / "list.csv").write_text("file,label,subject\n" + rows)
    with pytest.raises(InputError, match=cause):
        read_cases(folder / "list.csv")


@pytest.mark.parametrize("heading", ["baseline scan", "Refernce", "ref. recording", "baseline,reference"])
def test_a_column_like_the_baseline_is_never_passed_over(folder, heading):
    (folder / "list.csv").write_text(f"file,label,subject,{heading}\nb.csv,bleed,1,a.csv")
    with pytest.raises(InputError, match="baseline"):
        read_cases(folder / "list.csv")


def test_a_list_names_arrays_within_a_file(tmp_path):
    np.savez(tmp_path / "both.npz", vi=tank(METAL)[0].volts, vh=tank()[0].volts)
    (tmp_path / "list.csv").write_text("file,label,subject,baseline\nboth.npz:vi,bleed,1,both.npz:vh")
    (case,) = read_cases(tmp_path / "list.csv", Profile(vectors="plain", electrodes=16, skip=0, sense_skip=0))
    assert (case.file.name, case.baseline.name, case.emulated) == ("both.npz:vi", "both.npz:vh", False)


def test_folders_give_classes_and_subjects(tmp_path):
    names = ["Bleed/1.csv", "Bleed/Ann/1.csv", "Bleed/Ann/2.csv", "healthy/1.csv", "healthy/ann/1.csv"]
    for seed, name in enumerate([*names, "_old/1.csv"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, tank(seed=seed))
    for name in "device.toml", "Bleed/.DS_Store", "Bleed/Thumbs.db", "healthy/README.txt":
        (tmp_path / name).write_text("no recording")
    cases = read_cases(tmp_path, baseline=tmp_path / "_old/1.csv")
    assert [case.file for case in cases] == [tmp_path / name for name in names]
    assert [(case.label, case.subject) for case in cases] == [
        (BLEED, 0),
        (BLEED, 1),
        (BLEED, 1),
        (NONE, 2),
        (NONE, 1),
    ]
    assert {case.baseline for case in cases} == {tmp_path / "_old/1.csv"}

    with pytest.raises(InputError, match="Ann: put its recordings in folders"):
        read_cases(tmp_path / "Bleed/Ann")
    (tmp_path / "metal").mkdir()
    with pytest.raises(InputError, match="metal: it is no class"):
        read_cases(tmp_path)


def test_a_folder_of_sciospec_frames_is_one_recording(data, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "none/run").symlink_to(data / "sciospec_tank")
    assert [case.file for case in read_cases(tmp_path)] == [tmp_path / "none/run"]


def test_what_physics_does_not_explain_gives_no_row(folder, tank_classifier, caplog):
    write(folder / "wrong.csv", [replace(frame, volts=frame.volts * 1e7) for frame in tank(METAL)])
    (folder / "list.csv").write_text("file,label,subject\na.csv,none,1\nwrong.csv,bleed,2")
    assert observe(tank_classifier, read_cases(folder / "list.csv"))["single"].examples.label.tolist() == [
        NONE
    ]
    assert "1 of 2 are left out" in caplog.text
    assert "check the units" in caplog.text


def test_scoring_says_why_recordings_were_refused(folder, tank_classifier, caplog):
    write(folder / "dead.csv", [dead(tank()[0], 1, 5, 9)])
    (folder / "list.csv").write_text("file,label,subject\na.csv,none,1\ndead.csv,none,2")
    verdicts_of(tank_classifier, read_cases(folder / "list.csv"))
    assert "1 of 2 are bad_signal" in caplog.text
    assert "dead.csv: no signal on electrodes 1, 5 and 9" in caplog.text


def test_a_subject_is_never_on_both_sides_of_a_split():
    cases = [
        LabelledRecording(None, label, subject, None, None)
        for subject in range(30)
        for label in (NONE, subject % 3)
    ]
    parts = split(cases, [0.4, 0.4, 0.2], np.random.default_rng(0))
    assert [len({case.subject for case in part}) for part in parts] == [12, 12, 6]
    assert [sum(case.label == BLEED for case in part) for part in parts] == [4, 4, 2]
    assert sum(map(len, parts)) == len(cases)


def made_up_ucl_file(path, effect):
    """Each person has a fingerprint, which a split by recording would learn."""
    rng, records = np.random.default_rng(0), []
    signs = {kind: rng.normal(size=(930, 2)) for kind in ("healthy", "ischaemia", "haemorrhage")}
    for person in range(30):
        kind, own = list(signs)[person % 3], rng.normal(size=(930, 2))
        for visit in "ab":
            millivolts = 50 + own + effect * signs[kind] + 0.01 * rng.normal(size=own.shape)
            millivolts[person] = np.nan
            records.append((f"Patient_{person:02}{visit}", kind, millivolts))
    write_dataset(path, records, hz=(5, 2000))
    return path


def test_the_ucl_evaluation_finds_an_effect_but_not_a_persons_fingerprint(tmp_path):
    records = read_ucl(made_up_ucl_file(tmp_path / "effect.mat", 3))
    assert (len(records), len({record.person for record in records})) == (60, 30)
    assert all(task["auc"]["value"] > 0.95 for task in evaluate_ucl(records).values())
    without = evaluate_ucl(read_ucl(made_up_ucl_file(tmp_path / "none.mat", 0)))
    assert all(task["auc"]["value"] < 0.75 for task in without.values())


def test_another_file_is_not_taken_for_the_ucl_set(data):
    with pytest.raises(InputError, match="UCL_Stroke_EIT_Dataset"):
        read_ucl(data / "ucl_stroke/Average_Healthy.mat")
