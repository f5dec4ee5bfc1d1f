"""REML for any list of random terms, in record space.

    y = T s + Z g + e,   var(e) = var_e W⁻¹.

`s` holds the fixed effects, and the random ones that have a sparse precision Π, such as blocks and
a field's trend. `g` belongs to the units, which are usually individuals, and its covariance K is a
sum of matrices or operators, times their variances. V is the covariance of y, and P is V⁻¹ with the
fixed effects projected out.

`search` finds the variances. It takes a `System`, which is the model solved at given variances:

    UnitsFirst     dense: factorises K, and then a matrix of all of s. For few effects
    EffectsFirst   dense: factorises s sparsely, and then a matrix of the units. For many
    Krylov         factorises s sparsely, and needs only products with K
"""
