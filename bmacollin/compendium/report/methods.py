"""What was done, in a paragraph that can go into a paper, with its sources."""

from pathlib import Path

import bmacollin as bc
from bmacollin._common import listing
from bmacollin.compendium.report.words import counted
from bmacollin.formula.syntax import spell
from bmacollin.priors.coefficients import Prior
from bmacollin.priors.models import ModelPrior
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import UNSEEN

REGRESSIONS = {
    "normal": "linear",
    "binomial": "logistic",
    "poisson": "Poisson",
    "quasipoisson": "quasi-Poisson",
}
# Each source as the paragraph cites it, and in full.
SOURCES = {
    "Akaike 1974": "Akaike (1974). A new look at the statistical model identification. IEEE "
    "Transactions on Automatic Control 19, 716–723.",
    "George 2010": "George (2010). Dilution priors: compensating for model space redundancy. IMS "
    "Collections 6, 158–165.",
    "George and McCulloch 1993": "George and McCulloch (1993). Variable selection via Gibbs "
    "sampling. Journal of the American Statistical Association 88, 881–889.",
    "Held et al. 2015": "Held, Sabanés Bové and Gravestock (2015). Approximate Bayesian model "
    "selection with the deviance statistic. Statistical Science 30, 242–257.",
    "Hoeting et al. 1999": "Hoeting, Madigan, Raftery and Volinsky (1999). Bayesian model "
    "averaging: a tutorial. Statistical Science 14, 382–417.",
    "Liang et al. 2008": "Liang, Paulo, Molina, Clyde and Berger (2008). Mixtures of g priors for "
    "Bayesian variable selection. Journal of the American Statistical Association 103, 410–423.",
    "Raftery 1995": "Raftery (1995). Bayesian model selection in social research. Sociological "
    "Methodology 25, 111–163.",
    "Scott and Berger 2010": "Scott and Berger (2010). Bayes and empirical-Bayes multiplicity "
    "adjustment in the variable-selection problem. Annals of Statistics 38, 2587–2619.",
    "Wang 2018": "Wang (2018). Understanding Multicollinearity in Bayesian Model Averaging with "
    "BIC Approximation. MSc project, Simon Fraser University.",
    "Wang et al. 2020": "Wang, Sarkar, Carbonetto and Stephens (2020). A simple new approach to "
    "variable selection in regression, with application to genetic fine mapping. Journal of the "
    "Royal Statistical Society B 82, 1273–1300.",
    "Zanella and Roberts 2019": "Zanella and Roberts (2019). Scalable importance tempering and "
    "Bayesian variable selection. Journal of the Royal Statistical Society B 81, 489–517.",
    "Zellner 1986": "Zellner (1986). On assessing prior distributions and Bayesian regression "
    "analysis with g-prior distributions. In Bayesian Inference and Decision Techniques, 233–243.",
    "Zellner and Siow 1980": "Zellner and Siow (1980). Posterior odds ratios for selected "
    "regression hypotheses. In Bayesian Statistics, 585–603.",
}


def title(fit: Fit, file: str | Path) -> str:
    """Name the response and the data."""
    return f"What is related to {fit.design.formula.response} in {Path(file).name}?"


def about(fit: Fit) -> str:
    """Say in a line what was fitted."""
    line = (
        f"Bayesian model averaging of {REGRESSIONS[fit.family]} regressions, with "
        f"{counted(fit.n, 'row')} and {counted(len(fit.terms), 'candidate term')}."
    )
    if fit.family == "binomial":
        other, event = fit.design.response.levels
        line += f" It models the chance that {fit.design.formula.response} is {event}, not {other}."
    return line


def _prior(prior: Prior | ModelPrior) -> str:
    match prior:
        case bc.ZellnerSiow():
            how = ", by Laplace's approximation" if prior.laplace else ""
            return f"the Zellner–Siow prior with scale {prior.scale:g}{how} (Zellner and Siow 1980)"
        case bc.GPrior():
            g = f"{prior.g:g}" if prior.g else "the number of rows"
            return f"a g-prior with g equal to {g} (Zellner 1986)"
        case bc.HyperG():
            name = "hyper-g/n" if isinstance(prior, bc.HyperGN) else "hyper-g"
            return f"the {name} prior with a = {prior.a:g} (Liang et al. 2008)"
        case bc.EmpiricalBayes():
            return "a g-prior with g chosen by local empirical Bayes (Liang et al. 2008)"
        case bc.BIC():
            return "the prior implied by the Bayesian information criterion (Raftery 1995)"
        case bc.AIC():
            return "the prior implied by Akaike's information criterion (Akaike 1974)"
        case bc.Uniform():
            return "a uniform prior"
        case bc.BetaBinomial():
            shape = f"a = {prior.a:g} and b = {prior.b:g}"
            return f"a beta-binomial prior with {shape} (Scott and Berger 2010)"
        case bc.Bernoulli():
            rates = [f"{rate:g} for {term}" for term, rate in prior.term_rates().items()]
            rates.append(f"{prior.rate:g} for each {'other ' if rates else ''}term")
            return f"a Bernoulli prior with rate {listing(rates)} (George and McCulloch 1993)"
        case bc.Dilution():
            return f"{_prior(prior.base)}, diluted with power {prior.power:g} (George 2010)"
    return f"a custom prior, {type(prior).__name__}"


def _search(fit: Fit) -> str:
    if fit.search == "enumerate":
        return f"All {fit.n_models:,} admissible models were evaluated."
    accuracy = fit.posterior.accuracy
    return (
        "The models were sampled by Markov chain Monte Carlo (Zanella and Roberts 2019), in "
        f"{accuracy.chains} chains of {accuracy.steps:,} steps, which "
        f"{'converged' if fit.converged else 'did not converge'}. The largest standard error of "
        f"an inclusion probability was {accuracy.error.max():.2g}."
    )


def is_routine(note: str) -> bool:
    """Say whether one of a fit's notes describes the method, and is no warning."""
    return note.startswith((UNSEEN, "Models with more than", "The counts are taken"))


def paragraph(fit: Fit) -> str:
    """Return the methods paragraph."""
    design = fit.design
    space = fit.posterior.space
    sentences = [
        f"We related {design.formula.response} to {counted(len(fit.terms), 'candidate term')} "
        f"({listing(fit.terms)}) by Bayesian model averaging (Hoeting et al. 1999) over "
        f"{REGRESSIONS[fit.family]} regressions, using {counted(fit.n, 'row')}."
    ]
    if fit.dropped:
        sentences.append(f"We left out {counted(fit.dropped, 'row')} with missing values.")
    if design.weighted:
        sentences.append(f"Rows were weighted by {design.weight_name or 'their precision'}.")
    always = ["an intercept", *fit.inclusion.index[design.forced]]
    always += [spell(offset, as_label=True) for offset in design.formula.offsets]
    sentences.append(f"Every model held {listing(always)}.")
    if space.max_size < space.terms:
        sentences.append(f"A model could hold at most {counted(space.max_size, 'other term')}.")
    if any(design.formula.parents):
        sentences.append("An interaction or a power entered only with its lower-order terms.")
    sentences.append(
        f"The coefficients had {_prior(fit.prior)}, and the models had {_prior(fit.model_prior)}."
    )
    if fit.family != "normal":
        sentences.append("Bayes factors were based on the deviance (Held et al. 2015).")
    sentences += [
        _search(fit),
        *filter(is_routine, fit.notes),
        "Estimates are posterior means over all models, with equal-tailed 95% credible intervals.",
        "We report 95% credible sets (Wang et al. 2020), and checked collinearity (Wang 2018), "
        "influential rows and sensitivity to the priors.",
        f"The software was bmacollin {bc.__version__}, with random seed {fit.posterior.seed}.",
    ]
    return " ".join(sentences)


def sources(text: str) -> list[str]:
    """Return the sources that a text cites."""
    return [source for citation, source in SOURCES.items() if f"({citation})" in text]
