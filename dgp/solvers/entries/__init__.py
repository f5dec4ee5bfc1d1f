"""The means of a trial's entries, from a `terms` model whose units are the entries.

    y = T s + Z g + e,   var(e) = var_e W⁻¹,   m = g + t's,

where t is the weighted mean of the rows of T. So m is what the entries would give at the average of
this trial's own plots, and its error holds nothing of how that average differs from other fields'.

    variances    REML with g random, and the heritability
    estimable    the entries that the fixed effects leave comparable
    direct       m and its errors from one sparse factorisation
    iterative    the same without one, by conjugate gradients and simulated errors
"""
