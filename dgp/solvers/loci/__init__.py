"""Large loci beside a background whose covariance is given."""
