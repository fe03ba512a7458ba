from dataclasses import replace

import pytest

from stroke_eit.companions.cases import cases_at, labelled_cases
from stroke_eit.errors import InputError
from tests.companions.toy import TOY, write


def found(data, *arguments, companion=TOY):
    return [(case.path.name, case.label, case.group) for case in labelled_cases(companion, data, *arguments)]


def test_folders_give_the_classes_and_the_subjects(tmp_path):
    for name in ["ill/Ann/1.dat", "well/ann/2.dat", "well/3.dat", "well/.4.dat", "well/notes.md"]:
        write(tmp_path / name)
    first, alone, second = found(tmp_path)
    assert (first, second) == (("1.dat", "ill", "ann"), ("2.dat", "well", "ann"))
    assert alone[:2] == ("3.dat", "well") and alone[2] != "ann"


@pytest.mark.parametrize(
    "text",
    [
        "file,label,group\nx/1.dat,ill,P1\nx/2.dat,well,P2\n",
        "\ufeffStudy 7;;\r\n\r\nSubject; FILE ;Class\r\np1;x\\1.dat;ill\r\n;;\r\nP2;x\\2.dat;well\r\n",
        "File name,Labels,Patient ID\nx/1.dat,ill,\uff301\nx/2.dat,well,P2\n",
        "file_path,label,subject_no,_patient_age\nx/1.dat,ill,P1,70\nx/2.dat,well,P2,71\n",
        'path\tlabel\tpatient\n"x/2.dat"\twell\tP2\npath\tlabel\tpatient\nx/1.dat\till\tP1',
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    write(tmp_path / "x/1.dat"), write(tmp_path / "x/2.dat")
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert (
        found(tmp_path / "list.csv") == found(tmp_path) == [("1.dat", "ill", "p1"), ("2.dat", "well", "p2")]
    )


def test_a_list_in_the_folder_gives_groups_to_converted_files(tmp_path, caplog):
    write(tmp_path / "ill/1.dat"), write(tmp_path / "well/2.dat"), write(tmp_path / "well/unlisted.dat")
    (tmp_path / "index.csv").write_text("file,group\nill/1.png,7\nwell/2.png,7\nwell/dropped.png,8\n")
    assert found(tmp_path) == [("1.dat", "ill", "7"), ("2.dat", "well", "7")]
    assert "Leaving out 1 files" in caplog.text


def test_files_of_one_name_in_two_formats_keep_their_own_rows(tmp_path):
    write(tmp_path / "scan.a.dat"), write(tmp_path / "scan.b.dat")
    (tmp_path / "index.csv").write_text("file,label,group\nscan.a.dat,ill,1\nscan.b.dat,well,2\n")
    assert found(tmp_path) == [("scan.a.dat", "ill", "1"), ("scan.b.dat", "well", "2")]


def test_slices_form_one_case_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 9):
        write(tmp_path / f"scans/7/{number}.slice")
    (tmp_path / "index.csv").write_text(
        "file,patient,bleed,slice\nscans/7/10.slice,7,1,0\nscans/7/9.slice,7,1,1\n"
    )
    (case,) = labelled_cases(replace(TOY, label_columns=["bleed"]), tmp_path)
    assert [file.name for file in case.files] == ["9.slice", "10.slice"]
    assert (case.label, [row["slice"] for row in case.columns]) == ("1", ["1", "0"])
    assert cases_at(TOY, tmp_path)[0].files == case.files
    with pytest.raises(InputError, match="one case, but has the labels"):
        labelled_cases(TOY, tmp_path, "Slice")


def test_a_mistyped_group_does_not_split_one_subjects_slices(tmp_path):
    for number in range(6):
        write(tmp_path / f"7/{number}.slice")
    rows = [f"7/{number}.slice,ill,{'1' if number == 2 else '7'}" for number in range(6)]
    (tmp_path / "index.csv").write_text("\n".join(["file,label,patient", *rows]))
    with pytest.raises(InputError, match="of the group '7', but some of '1'"):
        labelled_cases(TOY, tmp_path)


def test_slices_of_unknown_subjects_are_refused(tmp_path):
    write(tmp_path / "ill/1.slice")
    with pytest.raises(InputError, match="put each subject's slices in a folder"):
        labelled_cases(TOY, tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,label\n1.dat,ill", "neither a folder nor a list"),
        ("file,group\n1.dat,1", "no column 'label'"),
        ("file,label,group\n1.dat,ill", "line 2: the subject is missing"),
        ("file,label,patient_ref\n1.dat,ill,7", "'patient_ref' looks like subject"),
        ("file,label,subjct\n1.dat,ill,7", "'subjct' looks like subject"),
        ("file,label,group,patient\n1.dat,ill,a,7", "twice"),
        ("file,label,class\n1.dat,ill,well", "twice"),
        ("file,label\n\n2.dat,ill", "line 3: there is no file"),
        ("file,label\n1.dat,ill\n1.dat,well", "has the labels 'ill' and 'well'"),
        ("file,label\n", "holds no toy files"),
    ],
)
def test_a_faulty_list_names_the_cause(tmp_path, text, cause):
    write(tmp_path / "1.dat")
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        labelled_cases(TOY, tmp_path / "list.csv")


def test_a_column_named_group_may_hold_the_labels(tmp_path):
    write(tmp_path / "1.dat")
    (tmp_path / "list.csv").write_text("file,Group,patient\n1.dat,control,7")
    assert found(tmp_path / "list.csv", "group") == [("1.dat", "control", "7")]


def test_class_folders_of_another_format_are_told_so(tmp_path):
    write(tmp_path / "stray.dat"), write(tmp_path / "ill/1.vhdr")
    with pytest.raises(InputError, match=r"hold no toy files, only such as .*1\.vhdr"):
        labelled_cases(TOY, tmp_path)
