from click.testing import CliRunner
from PIL import Image

from stroke_eit.cli import main
from stroke_eit.firmware_interface.files import write
from tests.tanks import METAL, dead, tank


def plot(*arguments):
    return CliRunner().invoke(main, ["plot", "--model", "tank", *arguments], catch_exceptions=False)


def test_png_by_default_and_svg_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("$metal^$.csv", tank(METAL))
    write("empty.csv", tank())
    assert plot("$metal^$.csv").stdout == "$metal^$.png\n"
    assert Image.open("$metal^$.png").format == "PNG"
    assert "exists already" in plot("$metal^$.csv").stderr
    assert "exists already" in plot("empty.csv", "--out", "$metal^$.png").stderr
    assert (tmp_path / "$metal^$.png").stat().st_mode & 0o777 == 0o600
    assert plot("$metal^$.csv", "--reference", "empty.csv", "-o", "change.svg").exit_code == 0
    drawing = (tmp_path / "change.svg").read_text()
    assert all(words in drawing for words in ["Nose", "Left", "Right", "Change like a bleed", "Research use"])


def test_bad_data_gives_its_cause_and_no_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("bad.csv", [dead(tank()[0], 1, 5, 9, 13)])
    result = plot("bad.csv")
    assert (result.exit_code, list(tmp_path.glob("*.png"))) == (2, [])
    assert "electrodes" in result.stderr
