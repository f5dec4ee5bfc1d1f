# "Refining penalized Ridge regression". Each data set brings the authors' folds and matrix.
datasets:
  - {name: disease, folds: published}
  - {name: eyt_1, folds: published}
  - {name: eyt_2, folds: published}
  - {name: eyt_3, folds: published}
  - {name: groundnut, folds: published}
  - {name: indica, folds: published}
  - {name: japonica, folds: published}
  - {name: maize, folds: published}
  - {name: wheat_1, folds: published}
  - {name: wheat_2, folds: published}
  - {name: wheat_3, folds: published}
  - {name: wheat_4, folds: published}
  - {name: wheat_5, folds: published}
  - {name: wheat_6, folds: published}
methods:
  - {method: ridge, predictors: relationship, grid: glmnet, label: glmnet}
  - {method: ridge, predictors: relationship, grid: heritability, label: heritability grid}
  - {method: gblup, label: rrBLUP}
  - {method: bayesian_gblup, chains: 3, explained: 0.5, label: BGLR}
  - {method: ridge, label: ridge on markers}
  - {method: auto}
