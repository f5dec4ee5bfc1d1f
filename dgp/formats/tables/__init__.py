"""Phenotypes, folds and relationship matrices."""
