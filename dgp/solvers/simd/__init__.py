"""Short vectors in compiled loops."""
