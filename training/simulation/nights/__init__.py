"""Simulated nights of monitoring. A head is solved once, and its slow changes are taken as linear."""

from stroke_eit.training.simulation.nights.demo import demo_night
from stroke_eit.training.simulation.nights.night import Growth, Night
from stroke_eit.training.simulation.nights.sleeper import Sleeper

__all__ = ["Growth", "Night", "Sleeper", "demo_night"]
