"""Kernels from a pedigree, alone or with the genotypes of some of it."""
