"""Files, checksums, fingerprints and users' settings."""
