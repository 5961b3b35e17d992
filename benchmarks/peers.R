# Times one task in R. The last line printed holds the result.
args <- commandArgs(trailingOnly = TRUE)
seconds <- function(call, repeats) median(replicate(repeats, system.time(call())[["elapsed"]]))

# Seconds per simulated data set, with the same outputs as bc.study.simulate.
loop <- function(reps = 10000, n = 100) {
  root <- chol(matrix(c(1, .5, .3, .5, 1, .2, .3, .2, 1), 3))
  models <- list(3, 2, 1, 2:3, c(1, 3), 1:2, 1:3)
  penalty <- c(0, lengths(models)) * log(n)
  seconds(function() {
    rss <- total <- numeric(8)
    coefs <- matrix(0, 8, 3)
    average <- numeric(3)
    for (i in seq_len(reps)) {
      x <- matrix(rnorm(3 * n), n) %*% root
      y <- .5 * x[, 1] + .5 * x[, 2] + rnorm(n)
      rss[1] <- sum(y^2)
      for (k in 1:7) {
        fit <- .lm.fit(x[, models[[k]], drop = FALSE], y)
        rss[k + 1] <- sum(fit$residuals^2)
        coefs[k + 1, models[[k]]] <- fit$coefficients
      }
      bic <- n * log(rss / n) + penalty
      weight <- exp((min(bic) - bic) / 2)
      weight <- weight / sum(weight)
      total <- total + weight
      average <- average + weight %*% coefs
    }
  }, 3) / reps
}

growth <- function(p) read.csv("data/raw/growth.csv", row.names = 1)[, 1:(p + 1)]

enumerate <- function(data, prior) {
  alpha <- if (prior == "JZS") 1 else nrow(data)
  BAS::bas.lm(y ~ ., data, prior = prior, alpha = alpha, modelprior = BAS::uniform(),
              n.models = 2^(ncol(data) - 1), method = "deterministic")
}

bas <- function(p, prior) {
  data <- growth(p)
  loadNamespace("BAS")
  seconds(function() coef(enumerate(data, prior)), if (p > 15) 1 else 3)
}

bas_predict <- function(p) {
  data <- growth(p)
  fit <- enumerate(data, "g-prior")
  seconds(function() predict(fit, data, se.fit = TRUE), 1)
}

bms <- function(p) {
  data <- growth(p)
  seconds(function() {
    coef(BMS::bms(data, g = nrow(data), mprior = "uniform", mcmc = "enumerate", user.int = FALSE))
  }, 1)
}

# Seconds per run times the mean variance, over seeds, of the inclusion probabilities.
sampler <- function(peer, runs = 12, steps = 200000) {
  data <- growth(41)
  once <- function(seed) {
    set.seed(seed)
    if (peer == "BAS") {
      BAS::bas.lm(y ~ ., data, prior = "g-prior", alpha = 1681, modelprior = BAS::uniform(),
                  method = "MCMC", MCMC.iterations = steps, n.models = steps)$probne0.MCMC[-1]
    } else {
      fit <- BMS::bms(data, g = 1681, mprior = "uniform", mcmc = "bd", burn = 10000, iter = steps,
                      nmodel = 0, user.int = FALSE)
      coef(fit, order.by.pip = FALSE)[, "PIP"]
    }
  }
  spent <- system.time(inclusion <- sapply(seq_len(runs), once))[["elapsed"]]
  spent / runs * mean(apply(inclusion, 1, var))
}

logistic <- function(path) {
  data <- read.csv(path)
  loadNamespace("BAS")
  seconds(function() {
    coef(BAS::bas.glm(y ~ ., binomial(), data, betaprior = BAS::bic.prior(nrow(data)),
                      modelprior = BAS::uniform(), n.models = 2^(ncol(data) - 1),
                      method = "deterministic"))
  }, 1)
}

# Writes SuSiE's 95% credible sets, with its defaults, for the data sets in a folder.
susie <- function(folder) {
  shapes <- read.table(file.path(folder, "shapes.txt"))
  for (i in seq_len(nrow(shapes))) {
    name <- file.path(folder, i - 1)
    data <- matrix(readBin(paste0(name, ".bin"), "double", prod(shapes[i, ])), shapes[i, 1])
    sets <- susieR::susie(data[, -ncol(data)], data[, ncol(data)])$sets$cs
    writeLines(vapply(sets, function(set) paste(set - 1, collapse = " "), ""), paste0(name, ".sets"))
  }
  nrow(shapes)
}

result <- do.call(args[1], lapply(args[-1], type.convert, as.is = TRUE))
cat("\n", format(result, digits = 6), "\n")
