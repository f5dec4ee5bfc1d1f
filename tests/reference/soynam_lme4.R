# Writes soynam_lme4.csv: yield ~ env + family + set + line + G, for six families of SoyNAM.
# Usage: Rscript soynam_lme4.R FOLDER_OF_SOYNAM
library(lme4)
folder <- commandArgs(TRUE)[1]
calls <- as.matrix(read.csv(file.path(folder, "genotypes.csv.gz"), row.names = 1))
plots <- read.csv(file.path(folder, "records.csv.gz"))
plots <- subset(plots, family <= 8 & id %in% rownames(calls) & !is.na(yield))
plots <- subset(plots, as.integer(factor(id)) %% 2 == 0)
plots$id <- plots$g <- factor(plots$id)

calls <- calls[levels(plots$id), ]
calls <- calls[, which(apply(calls, 2, var, na.rm = TRUE) > 0)]
means <- colMeans(calls, na.rm = TRUE)
Z <- sweep(calls, 2, means)
Z[is.na(Z)] <- 0
root <- chol(tcrossprod(Z) / sum(means * (1 - means / 2)) + diag(1e-9, nrow(Z)))

# lme4 has only independent effects, so G enters through its root.
model <- lFormula(yield ~ env + (1 | g) + (1 | id) + (1 | family) + (1 | set), plots)
terms <- model$reTrms
k <- which(names(terms$cnms) == "g")
rows <- (terms$Gp[k] + 1):terms$Gp[k + 1]
model$reTrms$Zt[rows, ] <- root %*% terms$Zt[rows, ]
deviance <- do.call(mkLmerDevfun, model)
found <- optimizeLmer(deviance, "bobyqa")
fit <- mkMerMod(environment(deviance), found, model$reTrms, model$fr)

variances <- as.data.frame(VarCorr(fit))
names <- c(g = "var_g", id = "var_individual", family = "var_family", set = "var_set", Residual = "var_e")
gebv <- drop(crossprod(root, getME(fit, "b")[rows]))
kept <- seq(1, length(gebv), by = 20)
write.csv(data.frame(
  name = c(names[variances$grp], "log_likelihood", levels(plots$id)[kept]),
  value = signif(c(variances$vcov, logLik(fit), gebv[kept]), 10)
), "soynam_lme4.csv", row.names = FALSE, quote = FALSE)
cat(nrow(plots), "records of", nlevels(plots$id), "lines;", R.version.string, format(packageVersion("lme4")), "\n")
