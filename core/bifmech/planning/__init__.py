"""The search for schedules, the verdicts, and their reasons."""
