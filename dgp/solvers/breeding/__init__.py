"""The variance of a cross, optimum contributions, matings and training sets."""
