# cv.glmnet on each fold of a binary trait or a count: FOLDER TRAIT FAMILY ALPHA.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
table <- function(name) read.csv(file.path(arguments[1], paste0(name, ".csv.gz")), row.names = 1)
X <- scale(as.matrix(table("genotypes")), scale = FALSE)
X[is.na(X)] <- 0
y <- table("phenotypes")[rownames(X), arguments[2]]
fold <- table("folds")[rownames(X), "fold"]

set.seed(1)
timing <- system.time(for (k in unique(fold)) {
  kept <- fold != k & !is.na(y)
  fit <- cv.glmnet(X[kept, ], y[kept], family = arguments[3], alpha = as.numeric(arguments[4]))
  predict(fit, X[fold == k, ], s = "lambda.min", type = "response")
})
cat(sprintf("seconds %.3f\n", timing[["elapsed"]]))
