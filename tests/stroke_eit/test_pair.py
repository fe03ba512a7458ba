from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.edge.home import home


def pair(*arguments):
    return CliRunner().invoke(main, ["pair", *map(str, arguments)], catch_exceptions=False)


def test_the_link_holds_a_lasting_private_secret(tmp_path):
    first, second = pair("10.42.0.1:8080"), pair("10.42.0.1:8080", "--out", tmp_path / "code.png")
    secret = home() / "secret"
    assert first.stdout == second.stdout
    assert first.stdout.startswith(f"http://10.42.0.1:8080/pair?secret={secret.read_text()}")
    assert (tmp_path / "code.png").read_bytes().startswith(b"\x89PNG")
    assert not (secret.stat().st_mode | (tmp_path / "code.png").stat().st_mode) & 0o077


def test_a_guessable_secret_is_refused():
    (home() / "secret").write_text("1234\n")
    assert "20 or more" in pair("10.42.0.1:8080").stderr
