"""Decides whether frames can carry a verdict, and says what to fix when they cannot."""
