# "KPRR: a novel machine learning approach for effectively capturing nonadditive effects".
datasets:
  - wheat
  - {name: rice_imf2, traits: [Yield, Tiller, Grain, KGW]}
  - backcross  # the design of the paper's simulation, with new effects
methods:
  - {method: kprr}
  - {method: spvr}
  - {method: gblup}
  - {method: gdblup}
  - {method: geblup}
  - {method: bayesb, chains: 3, explained: 0.5}
  - {method: deepgs}
  - {method: auto}
validation: {folds: 5, repeats: 5}
