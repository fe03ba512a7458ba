import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface import encoding
from stroke_eit.firmware_interface.encoding import open_text

WORDS = st.lists(
    st.sampled_from(["µV", "°C", "±1", "José", "Müller", "1\xa0000", "0.5", "\n", "€"]), min_size=1
)


def through(folder, text, codec):
    (folder / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(codec))
    with open_text(folder / "a.txt") as file:
        return file.read()


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@given(words=WORDS)
def test_what_excel_saves_comes_back_as_it_was_typed(tmp_path_factory, codec, words):
    assert through(tmp_path_factory.getbasetemp(), text := ";".join(words), codec) == text


@given(text=st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")))
@example(text="name\tx\n" + "Fp1\t\N{MINUS SIGN}27.0\t\N{MINUS SIGN}3\n" * 8)
def test_utf_8_is_never_taken_for_anything_else(tmp_path_factory, text):
    assert through(tmp_path_factory.getbasetemp(), text, "utf-8") == text


def test_a_character_across_the_end_of_what_is_judged_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "JUDGED_BYTES", 0)
    assert through(tmp_path, text := "µ," * 30_000, "utf-8") == text


def test_a_long_file_that_changes_its_encoding_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "JUDGED_BYTES", 0)
    with pytest.raises(InputError, match="throughout: save it as UTF-8"):
        through(tmp_path, "1\n" * 50_000 + "µ", "cp1252")
