"""Exams on disk. Each exam's folder holds all of it; an SQLite index only lists and finds them."""
