"""Schedules, their simulation, the planner and its verdicts."""
