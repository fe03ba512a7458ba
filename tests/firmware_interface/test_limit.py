import numpy as np
import pytest

from stroke_eit.errors import CurrentLimitError
from stroke_eit.firmware_interface.limit import check_current, limit_amperes_rms
from stroke_eit.firmware_interface.pattern import Pattern

CORNERS = {0: 1e-5, 5: 1e-4, 1e3: 1e-4, 2e3: 2e-4, 1e4: 1e-3, 5e4: 5e-3, 1e5: 1e-2, 1e6: 1e-2}


@pytest.mark.parametrize(("hz", "amperes"), CORNERS.items())
def test_the_limit_itself_passes_and_a_thousandth_more_is_refused(hz, amperes):
    pattern = Pattern.skip(8, hz=[hz])
    assert limit_amperes_rms(hz) == pytest.approx(amperes)
    check_current(pattern, np.float32(amperes), "person", "")
    check_current(pattern, 100 * amperes, "phantom", "")
    for subject in ("person", "unstated"):
        with pytest.raises(CurrentLimitError):
            check_current(pattern, 1.001 * amperes, subject, "")


def test_one_current_for_a_sweep_is_bounded_by_its_lowest_frequency():
    sweep = Pattern.skip(8, hz=[50_000, 2000])
    check_current(sweep, np.where(sweep.hz == 2000, 2e-4, 5e-3), "person", "")
    with pytest.raises(
        CurrentLimitError, match=r"1 mA rms at 2000 Hz is over the patient limit of 0\.2 mA rms"
    ):
        check_current(sweep, 1e-3, "person", "")


def test_currents_that_enter_by_several_electrodes_add_up():
    pattern, amperes = Pattern.from_currents([[6e-5, 6e-5, -6e-5, -6e-5]], [0], [0], [1], 1000)
    with pytest.raises(CurrentLimitError, match=r"0\.12 mA rms"):
        check_current(pattern, amperes, "person", "")


def test_a_current_that_is_not_a_number_is_refused():
    with pytest.raises(CurrentLimitError):
        check_current(Pattern.skip(8, hz=[1000]), np.nan, "person", "")
