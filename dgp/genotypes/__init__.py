"""The genotype store, and the view of its markers that methods read."""
