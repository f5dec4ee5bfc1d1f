"""Penalised likelihoods of classes and counts, around the solvers of least squares."""
