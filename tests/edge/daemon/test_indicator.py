from collections import defaultdict

from stroke_eit.edge.daemon import indicator
from stroke_eit.firmware_interface.profile import Gpio
from tests.edge.daemon.rig import case, rig
from tests.firmware_interface.waiting import until


def test_the_buzzer_sounds_from_an_alarm_until_it_is_acknowledged(monkeypatch):
    written = defaultdict(list)

    class Line:
        def __init__(self, chip, number, direction):
            self.write, self.close = written[number].append, lambda: written[number].append("closed")

    monkeypatch.setattr(indicator, "GPIO", Line)
    with rig(case("bleed"), profile={"gpio": Gpio(led=17, buzzer=27)}) as made:
        made.next_result("scan")
        until(lambda: True in written[17])
        assert True not in written[27]
        made.daemon.begin("monitor")
        until(lambda: True in written[27])
        made.daemon.acknowledge(made.daemon.latch.alarm.number)
        count = len(written[27])
        until(lambda: len(written[27]) > count + 7)
    assert True not in written[27][count:]
    assert written[17][-2:] == written[27][-2:] == [False, "closed"]


def test_a_missing_chip_is_a_problem_and_verdicts_go_on(tmp_path):
    with rig(case("bleed"), profile={"gpio": Gpio(chip=str(tmp_path / "gpiochip9"), led=17)}) as made:
        assert made.next_result("scan").verdict.verdict == "bleed"
        assert "led on line 17" in made.daemon.status().problems[-1]
