"""Relationships from a pedigree, alone or with genotypes, as products that form no matrix."""
