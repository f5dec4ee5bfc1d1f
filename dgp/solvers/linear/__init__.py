"""Mixed models and ridge regression: spectral, dense and Krylov solvers."""
