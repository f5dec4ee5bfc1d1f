"""A sweep's cells, and the route of each method's batches."""
