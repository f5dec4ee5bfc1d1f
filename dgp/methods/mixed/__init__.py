"""Mixed models, with variances by REML."""
