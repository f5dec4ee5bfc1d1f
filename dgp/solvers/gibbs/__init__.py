"""Markov chains for Bayesian regression on markers and on a kernel."""
