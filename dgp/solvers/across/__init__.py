"""Covariances across the columns of a table of lines, in which any cells may be missing.

    cov(y_ie, y_jf) = Sg[e, f] K[i, j] + Se[e, f] (i = j)

A column is an environment, a trait, or a trait in an environment, and has a fixed mean. V is the
covariance of the cells that have a value, and P is V⁻¹ with the means projected out. Neither Sg
nor Se is ever inverted, since REML's optimum is often singular.

`search` finds the matrices, within a `structure`. It takes a system, which is the table solved at
given matrices:

    ByGaps      exact: the complete table in K's eigenbasis, and a matrix among the missing cells
    ByCells     exact: a matrix among the cells that have a value. It takes weights
    Iterative   solves by products with K, and takes the determinant and traces from `Cavity`
"""
