"""From the cells of a genotype table to calls."""
