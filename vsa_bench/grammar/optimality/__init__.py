"""Optimality Theory: tableaux, rankings and maximum entropy."""
