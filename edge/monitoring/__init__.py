"""Following one head over time."""
