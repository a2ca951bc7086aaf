"""Encoders, which turn the rows of a table into vectors."""
