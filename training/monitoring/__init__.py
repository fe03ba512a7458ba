"""The monitor's tables and their calibration."""
