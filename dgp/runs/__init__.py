"""A run's folder: its lease, archives, result tables and status."""
