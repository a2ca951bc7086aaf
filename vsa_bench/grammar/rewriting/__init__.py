"""Rewrite rules, and parsing with them."""
