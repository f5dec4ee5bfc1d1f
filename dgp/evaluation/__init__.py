"""Scores, and the ranking and comparison of methods."""
