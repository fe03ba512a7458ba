"""Damage, unplugs and kills. STROKE_EIT_SOAK=1 runs the full counts."""

import json
import random
from time import sleep

import msgspec
import numpy as np
import psutil

from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.home import home
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.replay import Replay
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.files import read
from tests.edge.daemon.rig import SOAK, case, idle_daemon, next_line, recordings, running, serve
from tests.firmware_interface.test_damage import damage
from tests.firmware_interface.waiting import until
from tests.tanks import noisy

UNPLUGS, FRAMES_EACH, KILLS = (100, 1000, 50) if SOAK else (20, 100, 3)


class BadCable(WireFirmware):
    def __init__(self, chance):
        super().__init__()
        self.chance, self.intact = chance, []

    def measure(self, subject):
        packet = super().measure(subject)
        if self.chance.random() < 0.05:
            return damage(packet, self.chance)
        self.intact.append(subject.ohms)
        return packet + self.chance.randbytes(30) * (self.chance.random() < 0.01)


def test_through_damage_and_unplugs_the_model_gets_the_intact_frames_and_no_others():
    chance, memory, windows, intact = random.Random(0), [], [], 0
    with running(idle_daemon(home() / "port")) as daemon:
        daemon.report, counted = lambda result: windows.append(result.frames), daemon.counters
        daemon.begin("monitor")
        for seed in range(UNPLUGS):
            cable, frames = BadCable(chance), noisy(case("bleed")[0], FRAMES_EACH, seed=seed)
            options = {"rate": 500, "snr_db": None, "loop": False, "firmware": cable, "link": home() / "port"}
            with Emulator(frames, **options) as emulator:
                until(lambda sent=emulator: sent.sent == FRAMES_EACH)
                intact += len(cable.intact)
                until(lambda intact=intact: counted.frames == intact)
            until(
                lambda intact=intact: intact - accounted(counted) < WINDOW and not daemon.status().connected
            )
            daemon.acknowledge(0)  # returns once the window in hand is reported
            sent = np.array(cable.intact)
            places = [[nearest(sent, frame.ohms) for frame in window] for window in windows]
            assert np.all(np.diff(np.ravel(places)) > 0)
            windows.clear()
            memory.append(psutil.Process().memory_info().rss)
    growth = max(memory[5:]) - memory[5]
    print(f"{counted}; {intact} intact; memory grew by {growth / 1e6:.1f} MB")
    assert counted.connections == UNPLUGS
    assert counted.damaged_frames > 0.03 * UNPLUGS * FRAMES_EACH
    assert counted.verdicts * WINDOW > 0.8 * intact
    assert growth < 10e6


def accounted(counters):
    return counters.verdicts * WINDOW + counters.leftover_frames + counters.dropped_frames


def nearest(sent, ohms):
    errors = np.abs(sent - ohms).max(axis=1)
    assert errors.min() < 1e-6 * np.abs(ohms).max(), "this frame was never sent on this connection"
    return errors.argmin()


def test_after_kills_every_reported_verdict_is_stored_and_replays_and_every_recording_opens():
    chance, reported = random.Random(0), []
    with Emulator([*case("none") * 30, *case("bleed") * 30], rate=1000) as emulator:
        for kill in range(KILLS):
            with serve(emulator.port) as child:
                if kill % 5 == 4:  # while the exam and its first recording are being made
                    until(lambda sent=emulator.sent: emulator.sent >= sent + WINDOW)
                else:
                    reported.append(next_line(child))
                    sleep(chance.uniform(0, 0.3))
                child.kill()
                reported += map(json.loads, child.stdout)
        until(lambda: not emulator.driving)

    with Store(home()) as store:
        replayed = {
            (exam.id, entry.number): (entry.verdict, verdict)
            for exam in store.exams()
            for entry, verdict in Replay(store, exam).verdicts()
        }
    print(f"{len(reported)} reported, {len(replayed)} stored, {len(recordings())} recordings")
    assert all(stored == again for stored, again in replayed.values())
    for line in reported:
        verdict, _ = replayed[line["exam"], line["number"]]
        assert json.loads(msgspec.json.encode(verdict)).items() <= line.items()
    assert all(len(list(read(path))) >= WINDOW for path in recordings())
