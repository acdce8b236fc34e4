"""Schedules, their runs through a model, and what those runs come to."""
