"""Every card here is an ordinary file."""

import os

import pytest
from click.testing import CliRunner

from stroke_eit.edge.store.index import Store
from stroke_eit.edge.system.programs import run
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.export.image import __main__ as commands
from stroke_eit.export.image import disk, flash

CONTENT = bytes(range(256)) * 20_000


@pytest.fixture
def image(tmp_path, monkeypatch):
    (tmp_path / "image").write_bytes(CONTENT)
    run("zstd", "-q", tmp_path / "image")
    path = tmp_path / "image.zst"
    flash.checksum_file(path).write_text(flash.checksum(path))
    monkeypatch.setattr(commands, "IMAGE", path)
    return path


@pytest.fixture
def card(tmp_path):
    path = tmp_path / "card"
    path.touch()
    os.truncate(path, 3_900_000_000)
    return path


def flash_command(card, answer, *options):
    arguments = ["flash", "--device", str(card), *options]
    return CliRunner().invoke(commands.main, arguments, input=answer, catch_exceptions=False)


def start_of(card):
    with card.open("rb") as file:
        return file.read(len(CONTENT))


def used(card, tmp_path, home, exams):
    """Gives the card a file system on which a daemon has stored so many exams."""
    with Store(tmp_path / "files" / home) as store:
        for number in range(1, exams + 1):
            store.exam_folder(number).mkdir()
    run("sfdisk", "--no-tell-kernel", card, stdin="start=4MiB, size=16MiB\n")
    run("mke2fs", "-qF", "-t", "ext4", "-d", tmp_path / "files", "-E", f"offset={4 * disk.MIB}", card, "16M")


def test_it_shows_the_target_and_writes_only_after_yes(image, card):
    assert "(3.9 GB). Erase it?" in flash_command(card, "\n").output
    assert not any(start_of(card))
    assert flash_command(card, "y\n").exit_code == 0
    assert start_of(card) == CONTENT


@pytest.mark.parametrize("home", ["stroke-eit", "var/lib/stroke-eit"])
def test_exams_are_erased_only_on_request(image, card, tmp_path, home):
    used(card, tmp_path, home, exams=2)
    with pytest.raises(InputError, match="holds 2 exams"):
        flash.check(image, flash.inspect(card), erase_exams=False)
    assert flash_command(card, "y\n", "--erase-exams").exit_code == 0
    assert start_of(card) == CONTENT


def test_a_used_card_is_taken_for_empty_only_if_it_was_shut_down(card, tmp_path):
    used(card, tmp_path, "stroke-eit", exams=0)
    flash.check_no_exams(card)
    run("debugfs", "-w", "-R", "feature needs_recovery", f"{card}?offset={4 * disk.MIB}")
    with pytest.raises(InputError, match="may hold exams"):
        flash.check_no_exams(card)


def test_a_small_card_a_missing_one_and_a_damaged_image_are_refused(image, card, tmp_path):
    with pytest.raises(InputError, match="neither a disk nor a file"):
        flash.inspect(tmp_path / "sdz")
    with pytest.raises(InputError, match=r"holds 2\.0 GB"):
        flash.check(image, flash.Target(card, 2 * 10**9, ""), erase_exams=False)
    image.write_bytes(image.read_bytes()[:-1])
    with pytest.raises(InputError, match="checksum"):
        flash.check(image, flash.inspect(card), erase_exams=False)


def test_a_card_that_forgets_is_caught(image, card, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: os.pwrite(descriptor, b"\0", len(CONTENT) - 1))
    with pytest.raises(StrokeEitError, match="does not read back"):
        flash.write(image, card)


def described(**changes):
    """lsblk's account of a card in a USB reader."""
    part = {"path": "/dev/sdz1", "label": "PHOTOS", "mountpoint": None}
    disk = {
        "path": "/dev/sdz",
        "type": "disk",
        "size": 32 * 10**9,
        "model": "Reader",
        "tran": "usb",
        "rm": True,
    }
    return (
        disk | {"hotplug": True, "ro": False, "label": None, "mountpoint": None, "children": [part]} | changes
    )


def test_a_card_is_described_by_what_it_holds():
    assert flash.card(described()).description == "Reader, holding PHOTOS"


ENCRYPTED_ROOT = {
    "path": "/dev/sdz2",
    "mountpoint": None,
    "children": [{"path": "/dev/dm-0", "mountpoint": "/"}],
}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"type": "part"}, "not a whole disk"),
        ({"children": [{"path": "/dev/sdz1", "mountpoint": "/media/card"}]}, "in use as /media/card"),
        ({"children": [ENCRYPTED_ROOT]}, "in use as /"),
        ({"rm": False, "hotplug": False, "tran": "nvme"}, "built into this computer"),
        ({"ro": True}, "lock switch"),
    ],
)
def test_other_disks_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        flash.card(described(**changes))
