# BGLR's threshold model on every fold: FOLDER TRAIT ITERATIONS BURN_IN.
# The held-out rows are left out, since BGLR misplaces the top threshold if they are set to NA.
# It prints the seconds of the chains alone.
suppressMessages(library(BGLR))
arguments <- commandArgs(trailingOnly = TRUE)
table_of <- function(name) read.csv(file.path(arguments[1], paste0(name, ".csv.gz")), row.names = 1)
dosages <- as.matrix(table_of("genotypes"))
classes <- as.integer(factor(table_of("phenotypes")[rownames(dosages), arguments[2]]))
folds <- table_of("folds")[rownames(dosages), "fold"]

centred <- scale(dosages, scale = FALSE)
centred[is.na(centred)] <- 0
spectrum <- eigen(tcrossprod(centred) / sum(apply(centred, 2, var)), symmetric = TRUE)
kept <- spectrum$values > 1e-8
components <- spectrum$vectors[, kept] %*% diag(sqrt(spectrum$values[kept]))

seconds <- 0
for (fold in unique(folds)) {
  training <- folds != fold & !is.na(classes)
  seconds <- seconds + system.time(BGLR(
    classes[training], response_type = "ordinal",
    ETA = list(list(X = components[training, ], model = "BRR")),
    nIter = as.integer(arguments[3]), burnIn = as.integer(arguments[4]), verbose = FALSE
  ))[["elapsed"]]
}
cat(sprintf("seconds %.3f\n", seconds))
