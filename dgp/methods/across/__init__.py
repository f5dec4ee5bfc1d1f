"""Covariances across environments and traits: `gxe` and `multitrait`."""
