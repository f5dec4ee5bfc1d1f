# The data sets that a sweep can name. docs/reference/catalog.md describes the keys.
# The files of an entry with the tag `untried` have never been read by dgp.
datasets:
  # The polynomial kernel ridge paper.
  wheat:
    description: 599 wheat lines, 1,279 markers, grain yield in four environments
    credit: CIMMYT; Crossa et al. (2010). Taken from the R package BGLR 1.1.4 (GPL-3)
    tags: [kprr-paper]
    genotypes: bundled:wheat/genotypes.csv.gz
    phenotypes: bundled:wheat/phenotypes.csv
    published_folds: bundled:wheat/folds10.csv
  rice_imf2:
    description: 278 rice crosses of an immortalised F2, 1,619 bins, 4 traits
    credit: Xu et al. (2014), doi:10.1073/pnas.1413750111; copy in Jason-Teng/categoricalGWAS
    tags: [kprr-paper]
    genotypes: https://raw.githubusercontent.com/Jason-Teng/categoricalGWAS/edf49994130a9b8cf0e452276bedd062e14d72fa/inst/extdata/IMF2-Genotypes.csv#sha256=8bf63a54c37f4534df7e54072afc2b22252ab2e47fa3452339d2e91a4685a99d
    phenotypes: https://raw.githubusercontent.com/Jason-Teng/categoricalGWAS/edf49994130a9b8cf0e452276bedd062e14d72fa/inst/extdata/IMF2-Phenotypes.csv#sha256=e285de1bff31c2cbe5a912f106b225bd5df325f80bc8ff6a647e5fb9de9ab6b7
    by_position: true
    traits: [Yield, Tiller, Grain, KGW]
  backcross:
    description: 600 simulated individuals, 121 markers, 9 main and 13 pairwise effects
    credit: Simulated by dgp, to the design of Xu's backcross; the effects are dgp's own
    tags: [kprr-paper]
    simulated:
      design: backcross
      samples: 600
      markers: 121
      chromosomes: 1
      length: 1800
      qtl: 9
      pairs: 13
      heritability: 0.9
      epistasis: 0.5
  holstein:
    description: 5,024 German Holstein bulls, 42,551 markers, 3 traits (fetch by hand; untried)
    credit: Zhang et al., G3 5:615
    tags: [kprr-paper, by-hand, untried]
    obtain: >-
      Get it from the supplement of https://academic.oup.com/g3journal/article/5/4/615/6025251,
      and save its genotypes and its phenotypes as two tables with IDs in the first column.
    genotypes: cache:holstein/genotypes.csv
    phenotypes: cache:holstein/phenotypes.csv
  pig:
    description: 3,534 pigs of one nucleus line, 60K array, 5 traits (fetch by hand; untried)
    credit: Pig Improvement Company; doi:10.1534/g3.111.001453
    tags: [kprr-paper, by-hand, untried]
    obtain: >-
      Get it from the supplement of https://doi.org/10.1534/g3.111.001453,
      and save its genotypes and its phenotypes as two tables with IDs in the first column.
    genotypes: cache:pig/genotypes.csv
    phenotypes: cache:pig/phenotypes.csv
  sheep:
    description: 752 Scottish Blackface sheep, 37,243 markers, 3 weights (fetch by hand; untried)
    credit: doi:10.5061/dryad.8f191
    tags: [kprr-paper, by-hand, untried]
    obtain: >-
      Get it from https://doi.org/10.5061/dryad.8f191,
      and save its genotypes and its phenotypes as two tables with IDs in the first column.
    genotypes: cache:sheep/genotypes.csv
    phenotypes: cache:sheep/phenotypes.csv

  # The Bayesian variable selection paper.
  rice_grain:
    description: 2,266 rice accessions, 12,486 markers, 12 traits (fetch by hand; untried)
    credit: doi:10.17632/sr8zzsrpcs.1
    tags: [bayesian-paper, by-hand, untried]
    obtain: >-
      Get it from https://doi.org/10.17632/sr8zzsrpcs.1,
      and save its genotypes and its phenotypes as two tables with IDs in the first column.
    genotypes: cache:rice_grain/genotypes.csv
    phenotypes: cache:rice_grain/phenotypes.csv

  # The ridge penalty paper. Its analysis uses the matrix `Geno`. Markers are named only for the
  # files that are known to hold them.
  indica:
    <<: &ridge
      credit: From osval78/Refaning_Penalized_Regression
      tags: [ridge-paper, untried]
      phenotype_table: Pheno
      relationship_matrix: Geno
      id: Line
      published_folds: https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/10Folds_df.csv#sha256=3ad6417512ffde065046aadd8258796427b542661760dc672577ae90204eef04
    description: 327 indica rice lines, 16,383 markers, 4 traits
    credit: INIA Uruguay; Monteverde et al. (2019); from osval78/Refaning_Penalized_Regression
    tags: [ridge-paper]
    phenotypes: &indica https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Indica_AL.RData#sha256=427eded346a8a31d52f8a82c072b41377948e0eedbc83864b3045408692b25c2
    relationship: *indica
    genotypes: *indica
    matrix: Markers
    traits: [GC, GY, PH, PHR]
  groundnut:
    <<: *ridge
    description: 318 groundnut lines, 8,264 markers, 4 traits
    credit: Pandey et al. (2020), doi:10.1007/s00122-020-03658-1; from osval78/Refaning_Penalized_Regression
    tags: [ridge-paper]
    phenotypes: &groundnut https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Groundnut_AL.RData#sha256=b68d07cd4f243101adf19897456f307b6832a3e3ace4e3777772611a390f99f2
    relationship: *groundnut
    genotypes: *groundnut
    matrix: Markers
    traits: [NPP, PYPP, SYPP, YPH]
  maize:
    <<: *ridge
    description: 722 maize lines, a relationship matrix, grain yield
    credit: Bandeira e Sousa et al. (2017); from osval78/Refaning_Penalized_Regression
    tags: [ridge-paper]
    phenotypes: &maize https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Maize_AL.RData#sha256=c540b55a8bb71c44b24a53c4c385a98c2198cc4591ea3319d5df266ac6b60ff9
    relationship: *maize
    traits: [Y]
  japonica:
    <<: *ridge
    description: 320 japonica rice lines, 16,383 markers, 4 traits
    credit: INIA Uruguay; Monteverde et al. (2019); from osval78/Refaning_Penalized_Regression
    tags: [ridge-paper]
    phenotypes: &japonica https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Japonica_AL.RData#sha256=5e9a48f050d207976d431215e0c38f0915857ced144a4ac4ef693cf9c7786d26
    relationship: *japonica
    genotypes: *japonica
    matrix: Markers
    traits: [GC, GY, PH, PHR]
  disease:
    <<: *ridge
    description: 438 lines, 11,617 markers, 3 disease traits
    tags: [ridge-paper]
    phenotypes: &disease https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Disease_AL.RData#sha256=be02f6faae23b749cbbccf7f14d157f56f7cece7c5a28b1ecbd77eabf046b6d7
    relationship: *disease
    genotypes: *disease
    matrix: Markers
    traits: [PTR, SB, SN]
  eyt_1:
    <<: *ridge
    description: 766 lines, a relationship matrix, 4 traits (untried)
    phenotypes: &eyt_1 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/EYT_1_AL.RData
    relationship: *eyt_1
    traits: [DTHD, DTMT, GY, Height]
  eyt_2:
    <<: *ridge
    description: 775 lines, a relationship matrix, 4 traits (untried)
    phenotypes: &eyt_2 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/EYT_2_AL.RData
    relationship: *eyt_2
    traits: [DTHD, DTMT, GY, Height]
  eyt_3:
    <<: *ridge
    description: 964 lines, a relationship matrix, 4 traits (untried)
    phenotypes: &eyt_3 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/EYT_3_AL.RData
    relationship: *eyt_3
    traits: [DTHD, DTMT, GY, Height]
  wheat_1:
    <<: *ridge
    description: 1,301 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_1 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_1_AL.RData
    relationship: *wheat_1
    traits: [GY]
  wheat_2:
    <<: *ridge
    description: 1,403 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_2 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_2_AL.RData
    relationship: *wheat_2
    traits: [GY]
  wheat_3:
    <<: *ridge
    description: 1,275 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_3 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_3_AL.RData
    relationship: *wheat_3
    traits: [GY]
  wheat_4:
    <<: *ridge
    description: 1,388 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_4 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_4_AL.RData
    relationship: *wheat_4
    traits: [GY]
  wheat_5:
    <<: *ridge
    description: 1,398 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_5 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_5_AL.RData
    relationship: *wheat_5
    traits: [GY]
  wheat_6:
    <<: *ridge
    description: 1,277 wheat lines, a relationship matrix, grain yield (untried)
    phenotypes: &wheat_6 https://raw.githubusercontent.com/osval78/Refaning_Penalized_Regression/7b9f4b1be2fa8c2b4cef2231b89a30a9d747182f/Wheat_6_AL.RData
    relationship: *wheat_6
    traits: [GY]
