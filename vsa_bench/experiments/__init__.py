"""Trials, statistics, theory, sizing, and the running and storing of experiments."""
