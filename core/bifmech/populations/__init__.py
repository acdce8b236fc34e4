"""Equilibria, branches and basins of any population game."""
