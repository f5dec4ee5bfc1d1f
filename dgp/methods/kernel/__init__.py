"""Methods that are tuned over a family of kernels."""
