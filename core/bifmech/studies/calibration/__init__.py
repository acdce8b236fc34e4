"""Estimates the parameters of any domain from time series."""
