"""Dynamics of the Harmony engine."""
