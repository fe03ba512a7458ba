"""The monitor's tables for any layout, and their calibration in false alarms a day."""

from stroke_eit.training.monitoring.calibration import attach, card_lines

__all__ = ["attach", "card_lines"]
