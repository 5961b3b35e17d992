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

result <- do.call(args[1], lapply(args[-1], type.convert, as.is = TRUE))
cat("\n", format(result, digits = 6), "\n")
