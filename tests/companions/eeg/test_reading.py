import io

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.eeg import COMPANION
from stroke_eit.companions.eeg.electrodes import PLACES, pairs, referential, standard_name
from stroke_eit.companions.eeg.reading import read_recording
from stroke_eit.companions.eeg.recording import volts_per
from stroke_eit.companions.eeg.text import read_text
from stroke_eit.errors import InputError
from tests.companions.eeg.signals import background, sine, write_edf

WAVES = background(np.random.default_rng(0), 2, channels=2).round(2)


def rows(separator, form="{:.2f}", columns=WAVES):
    return "".join(separator.join(map(form.format, row)) + "\n" for row in columns.T)


def text(content, rate=None, unit=None):
    return read_text(io.StringIO(content), (), rate, unit)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("EEG FP1-REF", "Fp1"),
        ("Fp1.", "Fp1"),
        ("EEG T3-LE", "T7"),
        ("t6", "P8"),
        ("EEG_Fcz", "FCz"),
        ("c3:a2", "C3-A2"),
        ("FP2 - F8", "Fp2-F8"),
        ("T8-P8-0", "T8-P8"),
        ("EEG 01-Avg", "O1"),
        ("Cz (uV)", "Cz"),
        ("ECG", None),
        ("POL $A1", None),
    ],
)
def test_channel_names(label, name):
    assert standard_name(label) == name


def test_odd_numbers_are_on_the_left_and_bipolar_chains_have_no_place():
    assert PLACES["C3"] == pytest.approx((-0.5, 0)) and PLACES["T8"] == pytest.approx((1, 0))
    assert pairs(["F4", "Cz", "F3", "T9", "T10", "Fp1-F7", "Fp2-F8", "O1"]) == [(2, 0), (3, 4), (5, 6)]
    assert list(referential(["Fp1-F7", "F7-T7", "C3-A2", "O1"])) == [2, 3]


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
@pytest.mark.parametrize(("unit", "scale"), [("uV", 1), ("mV", 1e-3)])
def test_units_come_from_the_header(tmp_path, suffix, unit, scale):
    read = read_recording(write_edf(tmp_path / f"a{suffix}", WAVES * scale, unit=unit))
    assert (read.names, read.hz, read.has_unit) == (("Fp1", "Fp2"), 256, True)
    np.testing.assert_allclose(read.volts, WAVES * 1e-6, atol=1e-8)


def test_only_eeg_channels_are_kept_unless_others_are_named(tmp_path):
    def signal(label, rate=256, unit="uV", size=1):
        return edfio.EdfSignal(sine(5, size, 2, rate), rate, label=label, physical_dimension=unit)

    signals = [
        signal("C3"),
        signal("T4"),
        signal("EKG1"),
        signal("X1"),
        signal("Cz", 128),
        signal("Pz", size=0),
    ]
    edfio.Edf([*signals, signal("O1", unit="ohm")]).write(tmp_path / "a.edf")
    read = read_recording(tmp_path / "a.edf")
    assert read.names == ("C3", "T8") and set(read.left_out) == {"EKG1", "X1", "Cz", "Pz", "O1"}
    assert read_recording(tmp_path / "a.edf", ["t8", "ekg1"]).names == ("T8", "EKG1")
    with pytest.raises(InputError, match="no channel 'F3'"):
        read_recording(tmp_path / "a.edf", ["F3"])


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = write_edf(tmp_path / "a.edf", WAVES)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_recording(path)


@given(st.integers(0, 1100), st.sampled_from([b"0", b"-1", b"x", b"\xff", b"9e99", b"        ", b"nan "]))
def test_a_damaged_header_gives_a_message_or_finite_volts(tmp_path_factory, place, patch):
    path = write_edf(tmp_path_factory.getbasetemp() / "damaged.edf", WAVES, annotations=[])
    content = bytearray(path.read_bytes())
    content[place : place + len(patch)] = patch
    path.write_bytes(content)
    try:
        assert np.isfinite(read_recording(path).volts).all()
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    "content",
    [
        "Fp1,Fp2\n" + rows(","),
        "Ward 3, bed 2, 2024\n\nFP1;FP2\n" + rows(";").replace(".", ",") + ";\n",
        "# EEG Fp1-Ref\tEEG Fp2-Ref\n" + rows("\t", "{:.4e}"),
        "Fp1   Fp2\n" + rows("  ", "{:8.2f}"),
        "Fp1 (mV),Fp2 [mV]\n" + rows(",", "{:.5f}", WAVES / 1e3),
        "Fp1,Fp2\nV,V\n" + rows(",", "{:.8f}", WAVES / 1e6),
        "Fp1 (uV),Fp2 (uV),Note\n-,-,\n" + rows(",").replace("\n", ",eyes shut\n"),
        "Fp1,Fp2,\n" + rows(",").replace("\n", ",\n"),
        ",Fp1,Fp2\n" + rows(",", columns=np.vstack([np.arange(512), WAVES])),
    ],
)
def test_text_is_read_however_it_was_saved(content):
    read = text(content, 256, "uV")
    assert read.names == ("Fp1", "Fp2")
    np.testing.assert_allclose(read.volts, WAVES * 1e-6, rtol=1e-6)


def test_text_states_its_rate_above_or_in_its_times():
    times = np.arange(512) / 250
    assert text("%Sample Rate = 250.0 Hz\n" + rows(","), rate=100).hz == 250
    assert text("time,C3,C4\n" + rows(",", "{:.4f}", np.vstack([times, WAVES]))).hz == 250
    read = text("Time (ms);C3;C4\n" + rows(";", columns=np.vstack([1e3 * times, WAVES])))
    assert (read.hz, read.names, read.has_unit) == (250, ("C3", "C4"), False)
    with pytest.raises(InputError, match="give --rate"):
        _ = text(rows(",")).hz


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "nor text with rows of numbers"),
        ("1\n2\nnan\n", "line 3: column 1 is 'nan'"),
        ("C3,C4,Cz\n1.5,n/a,2\n1,2,3\n", "line 2: column 2 is 'n/a'"),
        ("C3,C4\n1.5,n/a\n1,2\n", "first row of samples"),
        ("1.0,2.0\n3.0\n", "line 2: column 2 is missing"),
        ("1,5\n-2,25\n3,0\n", "commas may be decimal"),
        ("1 2 3 4 5", "each sample needs a row"),
        ("t,C3\n" + "".join(f"{(i + 50 * (i > 9)) / 100},{i % 3}\n" for i in range(99)), "not evenly spaced"),
    ],
)
def test_unusable_text_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        text(content)


@pytest.mark.parametrize(
    ("name", "channels", "hz", "mirrored"),
    [
        ("MB0400FU.EDF", 21, 200, 8),
        ("SC4001EC-Hypnogram.edf", 0, None, 0),
        ("mne_test.edf", 136, 512, 0),
        ("short_psg.bdf", 2, 100, 0),
        ("short_psg.edf", 2, 100, 0),
        ("test_bdf_stim_channel.bdf", 3, 500, 1),
        ("test_edf_overlapping_annotations.edf", 64, 128, 27),
    ],
)
def test_measured_files_open(data, name, channels, hz, mirrored):
    read = read_recording(data / "eeg_formats" / name)
    assert (len(read.names), read.stated_hz, len(pairs(read.names))) == (channels, hz, mirrored)


@pytest.mark.parametrize(
    ("title", "hz"),
    [
        ("Sample rate = 1,000 Hz", 1000),
        ("Sample rate: 1 024 Hz", 1024),
        ("Sampling frequency;173,610;", 173.61),
        ("Sampling rate (kHz): 0.256", 256),
        ("fs=1,024kHz", 1024),
        ("SampleRate,256,256", 256),
        ("Sample rate: 2.56e2 Hz", 256),
        ("Sampling interval [µs]: 2000", 500),
        ("Sampling period = 4 ms", 250),
        ("Original sample rate = 1024 Hz\nSample rate = 256 Hz", 256),
        ("Sample rate = 256 Hz (raw sample rate 512 Hz)", 256),
    ],
)
def test_a_rate_is_read_however_it_is_stated(title, hz):
    assert text(f"{title}\nC3,C4\n" + rows(",")).hz == hz


@pytest.mark.parametrize(
    "content",
    [
        "Sample rate = 1024 Hz\nDownsampled to 256 Hz\n" + rows(","),
        "fs = 500\ntime,C3,C4\n" + rows(",", "{:.5f}", np.vstack([np.arange(512) / 256, WAVES])),
    ],
)
def test_two_rates_are_ambiguous_until_one_is_given(content):
    with pytest.raises(InputError, match=r"ambiguous.* and 256 Hz: give --rate"):
        text(content)
    assert text(content, 256).hz == 256


def test_a_column_of_rates_and_a_line_of_units_are_read():
    read = text("Units: mV\nfs,C3,C4\n" + rows(",", columns=np.vstack([np.full(512, 200), WAVES])), 100, "uV")
    assert (read.hz, read.names) == (200, ("C3", "C4"))
    np.testing.assert_allclose(read.volts, WAVES * 1e-3, rtol=1e-6)


def test_a_list_gives_each_file_its_rate_and_unit(tmp_path):
    (tmp_path / "a.txt").write_text(rows(","))
    (tmp_path / "list.csv").write_text("file,label,Sampling rate (Hz),unit\na.txt,normal,200,mV")
    read = COMPANION.read(*labelled_cases(COMPANION, tmp_path / "list.csv"), rate=100)
    assert read.hz == 200 and read.volts[0, 0] == pytest.approx(WAVES[0, 0] * 1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_micro_sign_is_read_and_no_other_letter_is_taken_for_it(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("C3,C4\nµV,µV\n" + rows(","), encoding)
    read = read_recording(tmp_path / "a.csv")
    assert read.has_unit and read.names == ("C3", "C4") and volts_per("°V") is None


@pytest.mark.parametrize("sign", [b"\xb5V ", b"\xc2\xb5V", b"\xce\xbcV", b"\x83\xcaV"])
def test_recorders_spell_the_micro_sign_in_their_own_code(tmp_path, sign):
    path = write_edf(tmp_path / "a.edf", WAVES)
    path.write_bytes(path.read_bytes().replace(b"uV ", sign, 2))
    np.testing.assert_allclose(read_recording(path).volts, WAVES * 1e-6, atol=1e-8)


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
@pytest.mark.parametrize(
    "changed",
    [
        lambda content: content[:1] + b"0200101" + content[8:],
        lambda content: content + b"trailer",
        lambda content: content + bytes(5000),
        lambda content: content[:236] + b"1       " + content[244:],
        lambda content: content[:236] + b"-1      " + content[244:],
    ],
    ids=["odd version", "trailer", "padding", "stale count", "still recording"],
)
def test_a_recorders_quirks_lose_no_sample_and_add_none(tmp_path, suffix, changed):
    path = write_edf(tmp_path / f"a{suffix}", WAVES)
    path.write_bytes(changed(path.read_bytes()))
    np.testing.assert_allclose(read_recording(path).volts, WAVES * 1e-6, atol=1e-8)


@pytest.mark.parametrize(
    "variables",
    [
        {"x": WAVES.T, "Fs": 256, "channels": ["C3", "C4"], "unit": "uV", "t": np.arange(512) / 256},
        {"EEG": {"data": WAVES / 1e3, "srate": 256.0, "units": "mV", "chanlocs": {"labels": ["C3", "C4"]}}},
    ],
)
def test_a_matlab_file_gives_its_rate_names_and_unit(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    read = read_recording(tmp_path / "a.mat")
    assert (read.hz, read.names, read.has_unit) == (256, ("C3", "C4"), True)
    np.testing.assert_allclose(read.volts, WAVES * 1e-6, rtol=1e-6)


def test_one_of_several_matlab_arrays_must_be_named(tmp_path):
    savemat(path := tmp_path / "a.mat", {"before": WAVES, "after": WAVES[0]})
    with pytest.raises(InputError, match=r"--variable; it has after \(512\), before \(2x512\)"):
        read_recording(path)
    assert read_recording(path, variable="after").volts.shape == (1, 512)


def test_files_that_were_misread_or_refused(data):
    rates = {file.stem: read_recording(file).hz for file in (data / "faults/eeg-rates").iterdir()}
    assert rates == {"e1": 1000, "e2": 256, "e3": 256, "e4": 1024, "e6": 256}
    plain, *others = (
        read_recording(data / f"faults/edf-quirks/{name}.edf")
        for name in ("plain", "odd_version", "trailing_bytes")
    )
    assert all(np.array_equal(each.volts, plain.volts) for each in others)
    assert read_recording(data / "faults/edf-quirks/blank_digital.edf").names == plain.names[:2]
