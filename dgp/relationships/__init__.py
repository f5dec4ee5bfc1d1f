"""Covariances among individuals, and among the levels of other factors."""
