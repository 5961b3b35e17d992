"""BMA by brute force. It shares no code with the package: one fit and one integral per model."""

import itertools
from functools import cache

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, special, stats

import bmacollin as bc

PRIORS = [
    bc.BIC(),
    bc.AIC(),
    bc.GPrior(),
    bc.GPrior(7),
    bc.EmpiricalBayes(),
    bc.ZellnerSiow(),
    bc.ZellnerSiow(laplace=True),
    bc.HyperG(),
    bc.HyperG(2.5),
    bc.HyperGN(),
]


def collinear(seed, n=30, p=5, signal=0.7):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + 0.4 * rng.normal(size=(n, p))
    y = 3 + signal * (x[:, 0] - x[:, p // 2]) + rng.normal(size=n)
    x = x * rng.uniform(0.1, 10, p) + rng.normal(0, 5, p)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def log_density(prior, g, n):
    if isinstance(prior, bc.ZellnerSiow):
        return stats.invgamma.logpdf(g, 0.5, scale=n / 2)
    return stats.lomax.logpdf(g, prior.a / 2 - 1, scale=n if isinstance(prior, bc.HyperGN) else 1)


@cache
def legendre():
    x, w = special.roots_legendre(12)
    edges = np.arange(-25, 75, 1.0)
    return (edges[:, None] + (x + 1) / 2).ravel(), np.tile(w / 2, len(edges))


def evidence(prior, r2, k, n, df):
    """Return the log Bayes factor, and the posterior of the shrinkage as points and weights."""

    def at(g):
        return (df - k) / 2 * np.log1p(g) - df / 2 * np.log1p(g * (1 - r2))

    if isinstance(prior, bc.BIC | bc.AIC):
        charge = np.log(n) if isinstance(prior, bc.BIC) else 2
        return -(n * np.log(1 - r2) + k * charge) / 2, np.ones(1), np.ones(1)
    if k == 0:
        return 0, np.ones(1), np.ones(1)
    if isinstance(prior, bc.GPrior | bc.EmpiricalBayes):
        f = r2 / k / ((1 - r2) / (df - k))
        g = (prior.g or n) if isinstance(prior, bc.GPrior) else max(f - 1, 0)
        return at(g), np.array([g / (1 + g)]), np.ones(1)
    if getattr(prior, "laplace", False):

        def laplace(power):
            a, b, c, e = (df - k) / 2 - power, -df / 2, power - 1.5, 1 - r2
            slope = lambda g: a / (1 + g) + b * e / (1 + g * e) + c / g + n / 2 / g**2  # noqa: E731
            g = optimize.brentq(slope, 1e-6, 1e12, xtol=1e-14, rtol=1e-14)
            bend = a / (1 + g) ** 2 + b * (e / (1 + g * e)) ** 2 + c / g**2 + n / g**3
            peak = at(g) + log_density(prior, g, n) + power * np.log(g / (1 + g))
            return peak + np.log(2 * np.pi / bend) / 2

        return laplace(0), np.exp([min(laplace(1) - laplace(0), 0)]), np.ones(1)
    log_g, w = legendre()
    g = np.exp(log_g)
    terms = at(g) + log_density(prior, g, n) + log_g + np.log(w)
    keep = terms > terms.max() - 30
    return special.logsumexp(terms), (g / (1 + g))[keep], special.softmax(terms[keep])


def prior_weight(model_prior, size, p, blocks):
    if isinstance(model_prior, bc.Dilution):
        q = [np.linalg.qr(block).Q for block in blocks]
        determinant = np.linalg.det(np.hstack(q).T @ np.hstack(q)) if q else 1
        return prior_weight(model_prior.base, size, p, blocks) * determinant**model_prior.power
    if isinstance(model_prior, bc.BetaBinomial):
        return stats.betabinom.pmf(size, p, model_prior.a, model_prior.b) / special.comb(p, size)
    rate = getattr(model_prior, "rate", 0.5)
    return rate**size * (1 - rate) ** (p - size)


class Oracle:
    """`blocks` holds each term's columns. `allowed` says whether a set of terms is a model.

    The terms numbered in `forced` have a flat prior. `parents` matter to Dilution alone.
    """

    def __init__(
        self, blocks, y, prior, model_prior, w=None, allowed=lambda m: True, forced=(), parents=None
    ):
        blocks = [np.c_[block].astype(float) for block in blocks]
        self.n = n = len(y)
        w = np.ones(n) if w is None else w / np.mean(w)
        x = np.hstack(blocks)
        self.owner = owner = np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])
        self.centre = np.average(x, 0, w)
        self.y_mean = np.average(y, weights=w)
        self.x = (x - self.centre) * np.sqrt(w)[:, None]
        self.y = (np.asarray(y) - self.y_mean) * np.sqrt(w)
        self.least_squares = isinstance(prior, bc.BIC | bc.AIC)
        always = np.isin(range(len(blocks)), forced)
        self.base, self.base_inverse, null_rss = self.regress(always)
        room = n - 1 - always[owner].sum()
        self.models = []
        for member in map(np.array, itertools.product([False, True], repeat=len(blocks))):
            held = self.x[:, member[owner]]
            k = (member & ~always)[owner].sum()
            if not (member[always].all() and allowed(member)) or k >= room:
                continue
            if held.size and np.linalg.matrix_rank(held, 1e-7) < held.shape[1]:
                continue
            estimate, inverse, rss = self.regress(member)
            r2 = 1 - rss / null_rss
            log_bf, s, chance = evidence(prior, r2, k, n, room)
            own = []
            for term in np.flatnonzero(member & ~always):
                below = self.x[:, np.isin(owner, [*forced, *(parents or {}).get(term, [])])]
                columns = self.x[:, owner == term]
                own.append(columns - below @ np.linalg.lstsq(below, columns)[0])
            weight = prior_weight(model_prior, len(own), np.sum(~always), own)
            df = room - k * self.least_squares
            model = dict(member=member, weight=weight, log_bf=log_bf, r2=r2, k=k, df=df)
            model |= dict(estimate=estimate, inverse=inverse, s=s, chance=chance)
            self.models.append(model | dict(scale2=null_rss * (1 - s * r2) / df))
        self.member, self.log_bf, weight = (self.field(f) for f in ("member", "log_bf", "weight"))
        self.prior = weight / weight.sum()
        self.p = special.softmax(self.log_bf + np.log(weight))
        self.inclusion = self.p @ self.member

    def regress(self, member):
        held = member[self.owner]
        x = self.x[:, held]
        estimate = np.zeros(len(held))
        inverse = np.zeros((len(held), len(held)))
        estimate[held] = np.linalg.lstsq(x, self.y)[0]
        inverse[np.ix_(held, held)] = np.linalg.inv(x.T @ x)
        return estimate, inverse, np.sum((self.y - self.x @ estimate) ** 2)

    def field(self, name):
        return np.array([model[name] for model in self.models])

    def mixture(self, target, extra=0.0, offset=0.0, given=None):
        """Return the weights, locations, scales and df of offset + target . beta + noise."""
        parts = []
        for p, m in zip(self.p, self.models, strict=True):
            if given is None or m["member"][given]:
                spread = m["s"] * (target @ m["inverse"] @ target) + extra
                spread = spread + (1 - m["s"]) * (target @ self.base_inverse @ target)
                location = offset + m["s"] * (target @ m["estimate"])
                location = location + (1 - m["s"]) * (target @ self.base)
                parts.append(
                    [p * m["chance"], location, np.sqrt(spread * m["scale2"]), m["df"] + 0 * spread]
                )
        w, location, scale, df = np.hstack(parts)
        return w / w.sum(), location, scale, df

    def describe(self, *args, level=0.95, **options):
        """Return the mean, sd, lower and upper end of `mixture`."""
        w, location, scale, df = self.mixture(*args, **options)
        mean, inflation = w @ location, 1 if self.least_squares else df / (df - 2)
        sd = np.sqrt(w @ ((location - mean) ** 2 + inflation * scale**2))

        def excess(x, q):
            return w @ special.stdtr(df, (x - location) / np.maximum(scale, 1e-100)) - q

        tails = [] if level is None else [(1 - level) / 2, (1 + level) / 2]
        bracket = mean - 50 * sd, mean + 50 * sd
        return [mean, sd, *(optimize.brentq(excess, *bracket, (q,), sd * 1e-7) for q in tails)]

    def coef(self, level=0.95, conditional=False):
        rows = [self.describe(-self.centre, 1 / self.n, self.y_mean, level=level)]
        for j, unit in enumerate(np.eye(len(self.centre))):
            rows.append(
                self.describe(unit, level=level, given=self.owner[j] if conditional else None)
            )
        return np.array(rows)

    def predict(self, x, noise=1.0, level=0.95):
        extra = 1 / self.n + noise
        return np.array(
            [self.describe(row - self.centre, extra, self.y_mean, level=level) for row in x]
        )

    def log_score(self, row, y):
        w, location, scale, df = self.mixture(row - self.centre, 1 + 1 / self.n, self.y_mean)
        return np.log(w @ stats.t.pdf(y, df, location, scale))


def brute(data, prior, model_prior, **options):
    return Oracle(list(data.drop(columns="y").to_numpy().T), data.y, prior, model_prior, **options)


def assert_same_posterior(table, expected, ends=0.02, moments=1e-6):
    """Means and sds to `moments` of an sd, and interval ends to `ends` of one."""
    error = abs(np.asarray(table) - expected) / expected[:, 1:2]
    assert error[:, :2].max() < moments
    assert error.max() < ends


class GlmOracle(Oracle):
    """The same for a statsmodels family: one of its fits for each model."""

    def __init__(self, family, blocks, y, prior, model_prior, offset=None, dispersion=1, **options):
        super().__init__(blocks, y, bc.BIC(), model_prior, **options)  # for the prior weights
        self.x = np.column_stack([np.ones(self.n), self.x])
        self.family = family
        fixed = np.append(True, np.isin(self.owner, options.get("forced", ())))

        def fit(held):
            return sm.GLM(y, self.x[:, held], family, offset).fit(tol=1e-13, method="newton")

        null = fit(fixed).deviance
        for model in self.models:
            held = np.append(True, model["member"][self.owner])
            result = fit(held)
            model["aic"] = result.aic
            z = max(null - result.deviance, 0) / dispersion
            model["log_bf"], model["s"], model["chance"] = by_deviance(prior, z, model["k"], self.n)
            # Shrinking the free coefficients moves the others along their regression on them.
            covariance = np.zeros((len(held), len(held)))
            covariance[np.ix_(held, held)] = dispersion * np.asarray(result.cov_params())
            free = held & ~fixed
            slopes = covariance[:, free] @ np.linalg.inv(covariance[np.ix_(free, free)])
            estimate = np.zeros(len(held))
            estimate[held] = result.params
            model["shrinks"] = slopes @ estimate[free]
            model["stays"] = estimate - model["shrinks"]
            model["shrinking"] = slopes @ covariance[free]
            model["staying"] = covariance - model["shrinking"]
        self.log_bf = self.field("log_bf")
        self.p = special.softmax(self.log_bf + np.log(self.prior))
        self.inclusion = self.p @ self.member

    def mixture(self, target, extra=0.0, offset=0.0, given=None):
        target = np.append(extra > 0, target)  # only the intercept has an extra variance
        parts = []
        for p, m in zip(self.p, self.models, strict=True):
            if given is None or m["member"][given]:
                location = target @ m["stays"] + m["s"] * (target @ m["shrinks"])
                variance = target @ m["staying"] @ target + m["s"] * (
                    target @ m["shrinking"] @ target
                )
                scale = np.sqrt(np.maximum(variance, 0))
                parts.append([p * m["chance"], location, scale, 1e9 + 0 * scale])
        w, location, scale, df = np.hstack(parts)
        return w / w.sum(), location, scale, df

    def rates(self, row, offset=0.0):
        """Return the weight of each model and value of g, and the mean that it predicts."""
        w, location, _, _ = self.mixture(row - self.centre, 1)
        return w, self.family.link.inverse(location + offset)


def by_deviance(prior, z, k, n):
    """Return what `evidence` does, from the test-based Bayes factor."""

    def at(g):
        return -k / 2 * np.log1p(g) + g / (1 + g) * z / 2

    if isinstance(prior, bc.BIC | bc.AIC):
        return (z - k * (np.log(n) if isinstance(prior, bc.BIC) else 2)) / 2, np.ones(1), np.ones(1)
    if isinstance(prior, bc.GPrior | bc.EmpiricalBayes):
        g = (prior.g or n) if isinstance(prior, bc.GPrior) else max(z / max(k, 1) - 1, 0)
        return at(g), np.array([g / (1 + g)]), np.ones(1)
    log_g, w = legendre()
    g = np.exp(log_g)
    terms = at(g) + log_density(prior, g, n) + log_g + np.log(w)
    keep = terms > terms.max() - 30
    return special.logsumexp(terms), (g / (1 + g))[keep], special.softmax(terms[keep])
