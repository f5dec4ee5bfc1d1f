"""Linear regression on the markers, with or without a penalty."""
