"""Cleanups and joint decoders."""
