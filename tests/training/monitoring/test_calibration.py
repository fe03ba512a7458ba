import math
from dataclasses import replace

import numpy as np
import pytest

from stroke_eit.edge.imaging.tables import FILE, Tables, tables_of
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.errors import InputError
from stroke_eit.training.monitoring import attach, card_lines, trials
from stroke_eit.training.monitoring.calibration import FALSE_ALARMS_A_DAY, _threshold
from stroke_eit.training.monitoring.replay import models_for, replay
from tests.edge.monitoring.nights import HEAD_MODELS, findings, head_monitor, night, run
from tests.test_docs import ROOT


@pytest.mark.parametrize("model", HEAD_MODELS)
def test_a_shipped_bundle_is_calibrated_and_its_card_says_so(model):
    lines = card_lines(load_bundle(model))
    assert lines and "\n".join(lines) in (ROOT / f"docs/cards/{model}.md").read_text()
    assert (SHIPPED / f"{model}.bundle").stat().st_size < 8e6


def test_the_threshold_is_passed_as_rarely_as_meant():
    peaks = np.random.default_rng(0).exponential(1.3, (200, 384))
    a_day = [24 * math.exp(-_threshold(each) / 1.3) for each in peaks]
    assert np.median(a_day) == pytest.approx(FALSE_ALARMS_A_DAY, rel=0.25)


def test_attached_tables_carry_their_calibration():
    bundle = attach(load_bundle("head"), heads=4, nights=2)
    setting = tables_of(bundle).setting
    assert setting.healthy_hours == 16 and 3 < setting.threshold < 20
    assert set(setting.alarm_ml) == {"Deep bleed", "Lobar bleed"}
    with pytest.raises(InputError, match="damaged"):
        tables_of(replace(bundle, files={FILE: bundle.files[FILE][:-99]}))


def test_tables_of_another_version_are_refused():
    tables = head_monitor().tables
    newer = replace(tables, setting=type(tables.setting)(version=2, threshold=1))
    with pytest.raises(InputError, match="update stroke-eit"):
        Tables.decode(newer.encode())


def test_a_night_from_its_means_alarms_when_its_frames_do():
    bleeding = night(60, bleed=(15, 45), seed=1)
    quick = findings(replay(models_for(head_monitor().tables, bleeding), bleeding))[0]
    assert quick.seconds == pytest.approx(findings(run(bleeding.frames())[1])[0].seconds, abs=300)


def test_an_alarm_before_the_onset_or_too_late_does_not_count_as_found():
    bleeding = night(60, bleed=(15, 45), seed=1)
    events = list(replay(models_for(head_monitor().tables, bleeding), bleeding))
    subject = trials.Subject("mean", None, [])
    for start, seconds, found in [(900, 2700, True), (3600, 60, False), (-3000, 60, False)]:
        growth = replace(bleeding.growth, start_seconds=start, seconds=seconds)
        assert bool(trials.judged(subject, None, growth, iter(events)).alarm) == found
