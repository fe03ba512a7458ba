"""What `write` gives, read back by us, by pyEIT and by Octave."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import WRITERS, exchange, read, write
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface.subjects import by_channel, disc, disc_ohms

RING = Profile(electrodes=8, nose=3, clockwise=True, hz=(1e3, 2e4)).pattern()
PLACES = [(80 * np.cos(k), 90 * np.sin(k), 5 * k) for k in range(5)]
HEAD = Pattern.from_injections(6, [(0, 2), (1, 3), (4, 0)], reference=5).with_layout(
    Layout([*PLACES, (0, 0, 0)], ("Fpz", "T7", "a,=b", "é 2", "Oz", "REF"), 5)
)
RECORDINGS = {
    "ring": [disc(RING, 1e-4 * n, 1 + 0.2j, seconds=1.7e9 + n / 3) for n in (1, 2, 3)],
    "layout": [Frame(HEAD, np.where(np.arange(9) == 4, np.nan, 0.1), np.arange(1, 10) / 1e4)],
    "no current": [disc(Pattern.skip(8), current_stated=False)] * 2,
    "square": [disc(Pattern.skip(5), scale=n, emulated=True) for n in range(1, 11)],
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", RECORDINGS)
def test_every_format_reads_back_what_was_written(tmp_path, name, suffix):
    write(path := tmp_path / f"a{suffix}", RECORDINGS[name])
    for ours, again in zip(RECORDINGS[name], read(path), strict=True):
        assert (again.pattern, again.seconds, again.current_stated) == (
            ours.pattern,
            ours.seconds,
            ours.current_stated,
        )
        assert again.emulated == ours.emulated
        np.testing.assert_equal([again.volts, again.ohms], [ours.volts, ours.ohms])
    assert path.stat().st_mode & 0o777 == 0o600


def test_no_chain_of_conversions_states_a_current_but_a_profile_does(tmp_path):
    np.savetxt(source := tmp_path / "bare.txt", disc().volts)
    for suffix in WRITERS:
        write(path := tmp_path / f"a{suffix}", read(source, Profile(vectors="plain")))
        source = path
        assert not next(read(path)).current_stated
        stated = next(read(path, Profile(amperes_rms=2e-4)))
        assert stated.current_stated
        assert stated.ohms == pytest.approx(disc().ohms / 2)


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".npz"])
def test_a_table_refuses_frames_that_it_would_flatten(tmp_path, suffix):
    for other in disc(current_stated=False), disc(seconds=1), disc(emulated=True), disc(RING):
        with pytest.raises(InputError, match=r"at frame 2, which only a \.seit"):
            write(tmp_path / f"a{suffix}", [disc(), other])
    assert not list(tmp_path.iterdir())


def test_limits_and_versions(tmp_path, monkeypatch):
    np.savez(tmp_path / "new.npz", stroke_eit_version=2)
    with pytest.raises(InputError, match="update stroke-eit"):
        list(read(tmp_path / "new.npz"))
    monkeypatch.setattr(exchange, "MAX_VOLTS_BYTES", 1 << 20)
    with pytest.raises(InputError, match="630 of these frames"):
        write(tmp_path / "a.npz", iter(disc, None))


def test_a_profiles_layout_reaches_the_frames_of_any_file(tmp_path):
    names = ("Fpz", "F7", "T7", "P7", "Oz", "P8", "T8", "F8")
    write(tmp_path / "a.csv", [frame := disc(Pattern.skip(8))])
    np.save(tmp_path / "a.npy", frame.volts)
    for name in "a.csv", "a.npy":
        assert (
            next(read(tmp_path / name, Profile(positions=names, vectors="plain"))).pattern.layout.names
            == names
        )


def test_the_peers_arrays_alone_describe_their_values(tmp_path):
    frame = disc(Pattern.skip(8, 2, rotating=True))
    write(tmp_path / "a.npz", [frame])
    write(tmp_path / "a.mat", [frame])
    pyeit, eidors = np.load(tmp_path / "a.npz"), loadmat(tmp_path / "a.mat")
    np.savez(tmp_path / "b.npz", **{name: pyeit[name] for name in ("ex_mat", "meas_mat", "keep_ba", "v")})
    savemat(
        tmp_path / "b.mat",
        {"fmdl": {"stimulation": eidors["stim"], "nodes": np.ones((99, 2))}, "vh": eidors["vv"]},
    )
    for name in "b.npz", "b.mat":
        assert not next(read(tmp_path / name)).current_stated
        assert by_channel(next(read(tmp_path / name, Profile(amperes_rms=1)))) == by_channel(frame)


def test_a_measurement_that_one_frequency_lacks_is_nan_for_the_peers(tmp_path):
    frame = disc(RING.select(np.arange(RING.channels - 1)))
    write(tmp_path / "a.npz", [replace(frame, volts=frame.volts * frame.pattern.hz)])
    low, high = np.load(tmp_path / "a.npz")["v"][0]
    np.testing.assert_allclose(high, [*(20 * low[:-1]), np.nan])


def test_pyeit_puts_kit4s_metal_and_plastic_where_the_photo_has_them(data, tmp_path):
    mesh, protocol, jac = (
        pytest.importorskip(f"pyeit.{name}") for name in ("mesh", "eit.protocol", "eit.jac")
    )
    for case in "1_0", "4_4":
        write(tmp_path / f"{case}.npz", read(data / f"kit4/datamat_{case}.mat"))
    empty, filled = np.load(tmp_path / "1_0.npz"), np.load(tmp_path / "4_4.npz")
    tank = mesh.create(16, h0=0.15, p_fix=empty["ring"])
    solver = jac.JAC(tank, protocol.PyEITProtocol(empty["ex_mat"], empty["meas_mat"], empty["keep_ba"]))
    solver.setup(p=0.5, lamb=0.01, method="kotre")
    change = solver.solve(filled["v"][0], empty["v"][0])
    x, y = tank.elem_centers[[change.argmax(), change.argmin()], :2].T
    assert np.arctan2(x, y) * 6 / np.pi % 12 == pytest.approx([3, 5.5], abs=0.75)  # o'clock


OCTAVE = """
load a.mat
n = rows(stim(1).stim_pattern);
z = ring(:, 1) + i * ring(:, 2);
green = -100 * log(max(abs(z - z.'), 0.05)) / pi;
model = cell2mat(arrayfun(@(s) s.meas_pattern * green * s.stim_pattern, stim(:), 'UniformOutput', false));
printf('%g ', size(vv), norm(real(vv(:, 1, 2)) - model) / norm(model), seconds(3) - seconds(1));
save -v7 again.mat stroke_eit_version volts amperes drives injection plus minus hz numbering
"""


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="it needs Debian's package octave")
def test_octave_loads_a_mat_file_whose_stimulation_explains_its_values(tmp_path):
    write(tmp_path / "a.mat", RECORDINGS["ring"])
    command = ["octave-cli", "--norc", "--no-history", "--eval", OCTAVE]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([40, 3, 2, 0, 2 / 3], abs=1e-5)
    assert next(read(tmp_path / "again.mat")).ohms == pytest.approx(disc_ohms(RING))
