# Writes lm.csv and lm.json: made-up data, and what R's lm makes of some formulas on it.
# Run from this folder: Rscript lm.R
library(splines)
set.seed(1)
n <- 72
d <- data.frame(
  x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2), w.2 = round(rexp(n) + 0.1, 2),
  k = sample(1:4, n, TRUE), g = rep(c("a", "b", "c"), 24), h = rep(c("u", "v"), each = 36),
  flag = runif(n) < 0.5, pre = round(rnorm(n, 10), 2)
)
d$y <- round(d$pre + sin(d$x) + d$z * (d$g == "b") + rnorm(n), 2)
write.csv(d, "lm.csv", row.names = FALSE)
formulas <- c(
  "y ~ .", "y ~ . - k - flag", "y - pre ~ .", "y - pre ~ x", "y + pre ~ x", "y / pre ~ z",
  "log(y) - log(pre) ~ x", "y^2 ~ x", "-y ~ x", "(y - pre) / pre * 100 ~ g", "1 / y ~ z",
  "scale(y) ~ x", "log(y, 10) ~ x", "sqrt(y) ~ . + x:z", "y ~ log(x, w.2 + 1)",
  "y ~ log(x, base = 2) + log10(w.2)", "y ~ x + I(x^2) + I(x^3)", "y ~ I(-z^2 + z)",
  "y ~ I(2^k^2)", "y ~ I(x^-1)", "y ~ I(k %% 2) + I(k %/% 3)", "y ~ I(x > 3 & z < 0 | k == 2)",
  "y ~ I(!x > 4)", "y ~ z + (x > 5)", "y ~ I(g == 'a') + I(h != \"u\")",
  "y ~ I(g %in% c('a', 'c'))", "y ~ I(k %in% 2:3)", "y ~ I((x > 3) + (z > 0))",
  "y ~ I(x - mean(x)):z", "y ~ I(abs(x - median(x)) / sd(x))", "y ~ I(x > quantile(x, 0.25))",
  "y ~ ifelse(x > 5, x, 0)", "y ~ ifelse(z > 0, 'up', g)", "y ~ pmax(x - 4, 0) + pmin(z, 1)",
  "y ~ sin(2 * pi * x / 7) + cos(x) + exp(z)", "y ~ round(x) + floor(z) + sign(z)",
  "y ~ factor(k)", "y ~ as.factor(k) * h", "y ~ ordered(k)", "y ~ relevel(factor(g), ref = 'b')",
  "y ~ factor(k, labels = c('p', 'q', 'q', 'r'))", "y ~ factor(g, levels = c('c', 'a', 'b'))",
  "y ~ interaction(g, h)", "y ~ cut(x, 3)", "y ~ cut(k, c(0, 2, 3, Inf))",
  "y ~ cut(k, c(1, 2, 4), right = FALSE, include.lowest = TRUE)",
  "y ~ cut(x, quantile(x, seq(0, 1, 0.25)), include.lowest = TRUE)", "y ~ poly(x, 3)",
  "y ~ poly(x, degree = 2, raw = TRUE) * h", "y ~ poly(x, 2):z", "y ~ ns(x, 4)",
  "y ~ ns(x, knots = c(3, 6))", "y ~ bs(x, df = 6)", "y ~ bs(x, knots = 5, degree = 1)",
  "y ~ scale(x):z", "y ~ x * z * g", "y ~ (x + z + g)^2", "y ~ (x + z + h)^3 - x:z:h",
  "y ~ (x + z) * (g + h)", "y ~ g:x", "y ~ g:h", "y ~ g:h:x", "y ~ x + g:x", "y ~ g + g:h",
  "y ~ g / x", "y ~ g / h / x", "y ~ (g + h) / x", "y ~ g + x %in% g", "y ~ flag:x",
  "y ~ flag * g", "y ~ z + g:z + h:z", "y ~ g * h - g", "y ~ 1 + x", "y ~ x + offset(pre)",
  "y ~ x + offset(log(pre)) + offset(2 * z)", "y ~ factor(k) * cut(x, 6)"
)
results <- lapply(formulas, function(text) {
  fit <- lm(as.formula(text), d)
  list(formula = text, rank = fit$rank, rss = deviance(fit))
})
lines <- sapply(results, jsonlite::toJSON, auto_unbox = TRUE, digits = 12)
writeLines(c(sprintf('{"source": "lm in %s", "fits": [', R.version.string),
             paste(lines, collapse = ",\n"), "]}"), "lm.json")
