"""Sweeps, cohorts, sensitivity and fitting."""
