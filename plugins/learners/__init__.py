"""Learners, which make a vector for each class."""
