"""Kernels of the markers, built blockwise."""
