"""Exams on disk: an SQLite index of verdicts, beside the raw frames that gave them."""
