# The protocol of "Bayesian variable selection for genome-wide association study of grain traits
# in rice", on another rice population. The chains are as long as in its final analysis.
datasets:
  - {name: rice_imf2, traits: [KGW, Grain, Yield], transform: ordered_quantile}
methods:
  - {method: spike_slab, chains: 3, iterations: 25000, burn_in: 5000, explained: 0.5}
  - {method: bayesian_lasso, chains: 3, iterations: 25000, burn_in: 5000, explained: 0.5}
  - {method: bslmm, chains: 3, iterations: 25000, burn_in: 5000, explained: 0.5}
  - {method: ridge}
  - {method: lasso}
  - {method: ols}
  - {method: auto}
validation: {folds: 5}
