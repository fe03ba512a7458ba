"""Decides whether frames can carry a verdict, and says what to fix when they cannot."""

from edge.quality.faults import BadSignal, Contact, Limits

__all__ = ["BadSignal", "Contact", "Limits"]
