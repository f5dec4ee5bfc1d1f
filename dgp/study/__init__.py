"""A data set's description, catalog, records, design and splits."""
