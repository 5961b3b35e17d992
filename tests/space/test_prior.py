"""Prior probabilities against brute force and closed forms."""

import pickle
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest

from bmacollin.design.design import Design
from bmacollin.models import Event
from bmacollin.priors.models import Bernoulli, BetaBinomial, Dilution, ModelPrior, Uniform
from bmacollin.space.build import make_space
from bmacollin.space.counting import Counted
from bmacollin.space.dependence import Dependence, Limit
from bmacollin.space.estimating import Estimated
from bmacollin.space.listing import Listed
from bmacollin.space.prior import PriorProbabilities
from bmacollin.space.space import Space


@dataclass(frozen=True)
class EvenSizes(ModelPrior):
    def log_weight(self, size, p):
        return np.where(size % 2, -np.inf, -0.3 * size)


def frame(n, p, seed=0, shared=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + shared * rng.normal(size=(n, 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(size=n))


def space_of(formula, data, prior=BetaBinomial(), max_size=None):
    return make_space(Design(formula, data), prior, max_size)


def random_space(seed, power=0):
    """Main effects, terms built on them, limits, wide terms and unequal weights, all by lot."""
    rng = np.random.default_rng(seed)
    parents = [[] for _ in range(rng.integers(1, 6))]
    if seed % 3 == 0:
        parents += [list(pair) for pair in combinations(range(min(len(parents), 4)), 2)]
    while len(parents) < 10 and rng.random() < 0.75:
        chosen = rng.integers(len(parents), size=rng.integers(3)).tolist()
        parents.append(sorted({each for term in chosen for each in (term, *parents[term])}))
    terms = len(parents)
    widths = rng.choice([1, 1, 1, 2, 4], terms) if rng.random() < 0.5 else np.ones(terms, int)
    limits = []
    for _ in range(rng.integers(4) if terms > 2 else 0):
        members = rng.choice(terms, rng.integers(2, min(terms, 4) + 1), replace=False)
        counts = rng.choice([1, 1, 1, 2], len(members)).tolist()
        most = int(rng.integers(1, sum(counts)))
        limits.append(Limit(tuple(members.tolist()), tuple(counts), most))
    base = [Uniform(), BetaBinomial(), Bernoulli(0.1), EvenSizes()][rng.integers(4)]
    x = rng.normal(size=(60, widths.sum())) + rng.normal(size=(60, 1))
    return Space(
        gram=np.atleast_2d(np.corrcoef(x.T)),
        widths=widths,
        parents=parents,
        dependence=Dependence(limits, [], 0, np.zeros(0, int)),
        max_size=int(rng.choice([terms, terms, rng.integers(terms + 1)])),
        max_columns=int(rng.choice([50, rng.integers(1, widths.sum() + 1)])),
        model_prior=Dilution(base, power) if power else base,
        term_weights=rng.normal(size=terms) * (rng.random() < 0.3),
    )


def random_events(terms, seed, count=12):
    rng = np.random.default_rng(seed)

    def some(most):
        return tuple(rng.integers(terms, size=rng.integers(most + 1)).tolist())

    return [Event(some(4), some(2 * (i % 2)), some(2 * (i % 3 == 0))) for i in range(count)]


def brute_force(space, events):
    """Return marginals, sizes and the events' probabilities, one model at a time."""
    owner = np.repeat(np.arange(space.terms), space.widths)
    marginals = np.zeros((space.terms, 2))
    sizes = np.zeros(space.terms + 1)
    answers = np.zeros((len(events), 2))
    for bits in product([False, True], repeat=space.terms):
        holds = np.array(bits)
        model = set(np.flatnonzero(holds).tolist())
        gram = space.gram[np.ix_(holds[owner], holds[owner])].astype(float)
        if (
            len(model) > space.max_size
            or len(gram) > space.max_columns
            or any(not model.issuperset(space.parents[term]) for term in model)
            or any(holds[list(t)] @ np.array(c) > most for t, c, most in space.dependence.limits)
            or (model and np.linalg.eigvalsh(gram)[0] < 1e-11)
        ):
            continue
        log_weight = space.model_prior.log_weight(np.array(len(model)), space.terms)
        weight = np.exp(log_weight + space.term_weights[holds].sum())
        weight *= np.linalg.det(gram) ** space.model_prior.power
        marginals[np.arange(space.terms), 1 - holds] += weight
        sizes[len(model)] += weight
        for answer, (any_of, all_of, none_of) in zip(answers, events, strict=True):
            hit = not any_of or not model.isdisjoint(any_of)
            answer[1 - (hit and model.issuperset(all_of) and model.isdisjoint(none_of))] += weight
    return marginals / sizes.sum(), sizes / sizes.sum(), answers / sizes.sum()


def assert_agrees(method, space, events, rtol=1e-9, size_error=0):
    marginals, sizes, answers = brute_force(space, events)
    np.testing.assert_allclose(method.marginals, marginals, rtol=rtol)
    np.testing.assert_allclose(method.sizes, sizes, rtol=rtol, atol=size_error)
    np.testing.assert_allclose(method.of(events), answers, rtol=rtol)


@pytest.mark.parametrize("seed", range(120))
def test_counting_agrees_with_brute_force(seed):
    space = random_space(seed)
    assert_agrees(Counted(space), space, random_events(space.terms, seed))


@pytest.mark.parametrize("seed", range(30))
def test_listing_agrees_with_brute_force(seed):
    space = random_space(seed, power=seed % 4 / 2)
    assert_agrees(Listed(space), space, random_events(space.terms, seed))


@pytest.mark.parametrize("seed", range(8))
def test_sampling_agrees_with_brute_force(seed):
    space = random_space(seed, power=seed % 2)
    events = random_events(space.terms, seed, count=4)
    assert_agrees(Estimated(space, seed), space, events, rtol=0.02, size_error=0.005)


def by_size(numbers, p):
    """Return the weight under BetaBinomial() of so many models of each size up to 98."""
    return sum(Fraction(numbers(size), comb(p, size)) for size in range(99))


def choose(items, size):
    return comb(items, size) if size >= 0 else 0


def test_one_factor_among_more_predictors_than_rows():
    data = frame(100, 200).assign(f=np.resize(list("abc"), 100))
    prior = PriorProbabilities(space_of("y ~ .", data))
    inside = by_size(lambda size: choose(200, size - 1) * (size < 98), 201)
    outside = by_size(lambda size: choose(200, size), 201)
    assert prior.exact
    assert prior.inclusion[-1] == pytest.approx(float(inside / (inside + outside)), rel=1e-9)


def test_one_interaction_among_more_predictors_than_rows():
    prior = PriorProbabilities(space_of("y ~ . + x0:x1", frame(100, 200)))
    inside = by_size(lambda size: choose(198, size - 3), 201)
    outside = by_size(lambda size: choose(200, size), 201)
    assert prior.exact
    assert prior.inclusion[-1] == pytest.approx(float(inside / (inside + outside)), rel=1e-9)


def test_one_duplicate_among_more_predictors_than_rows():
    data = frame(100, 200)
    prior = PriorProbabilities(space_of("y ~ .", data.assign(twin=data.x0)))
    twin = by_size(lambda size: choose(199, size - 1), 201)
    neither = by_size(lambda size: choose(199, size), 201)
    assert prior.exact
    assert prior.inclusion[[0, -1]] == pytest.approx(float(twin / (2 * twin + neither)), rel=1e-9)
    assert prior.of([Event(all_of=(0, 200))]).tolist() == [[0, 1]]


def test_all_pairs_of_forty_main_effects():
    prior = PriorProbabilities(space_of("y ~ (.)^2", frame(900, 40), Uniform()))
    total = sum(comb(40, k) * 2 ** comb(k, 2) for k in range(41))
    without_one = sum(comb(39, k) * 2 ** comb(k, 2) for k in range(40))
    without_two = sum(comb(38, k) * 2 ** comb(k, 2) for k in range(39))
    assert prior.exact
    np.testing.assert_allclose(prior.exclusion[:40], without_one / total, rtol=1e-9)
    np.testing.assert_allclose(prior.of([Event((3, 7))])[0, 1], without_two / total, rtol=1e-9)


def test_one_term_crossed_with_a_hundred():
    prior = PriorProbabilities(space_of("y ~ x0 * .", frame(300, 101), Uniform()))
    assert prior.exact
    np.testing.assert_allclose(prior.exclusion[0], 2**100 / (2**100 + 3**100), rtol=1e-9)


def test_one_term_crossed_with_many_that_each_have_a_rate():
    space = space_of("y ~ x0 * .", frame(100, 31), Uniform())
    odds = np.random.default_rng(0).uniform(0.1, 1, 61)
    prior = PriorProbabilities(replace(space, term_weights=np.log(odds)))
    mains, interactions = odds[1:31], odds[31:]
    arms = 1 + mains * (1 + interactions)
    without = np.prod(1 + mains)
    total = without + odds[0] * arms.prod()
    assert prior.exact
    np.testing.assert_allclose(prior.exclusion[0], without / total, rtol=1e-9)
    expected = (1 - without / total) * mains * interactions / arms
    np.testing.assert_allclose(prior.inclusion[31:], expected, rtol=1e-9)
    answers = prior.of([Event(all_of=(1, 31)), Event(all_of=(31,), none_of=(0,))])
    np.testing.assert_allclose(answers[:, 0], [expected[0], 0], rtol=1e-9)


def test_twins_with_all_their_interactions_are_counted():
    data = frame(200, 3)
    space = space_of("y ~ (.)^2", data.assign(twin=data.x0))
    assert_agrees(Counted(space), space, random_events(space.terms, 0))
    data = frame(300, 19)
    assert PriorProbabilities(space_of("y ~ (.)^2", data.assign(twin=data.x0))).exact


def test_each_term_can_have_its_own_rate():
    rates = np.random.default_rng(0).uniform(0.01, 0.99, 1200)
    space = Space(
        gram=np.eye(1200),
        widths=np.ones(1200, int),
        parents=[[] for _ in rates],
        dependence=Dependence([], [], 0, np.zeros(0, int)),
        max_size=1200,
        max_columns=2000,
        model_prior=Uniform(),
        term_weights=np.log(rates / (1 - rates)),
    )
    prior = PriorProbabilities(space)
    np.testing.assert_allclose(prior.inclusion, rates, rtol=1e-8)
    none = prior.of([Event(any_of=tuple(range(100)))])[0, 1]
    np.testing.assert_allclose(none, np.prod(1 - rates[:100]), rtol=1e-8)


@pytest.mark.parametrize("model_prior", [Uniform(), Dilution()])
def test_no_free_terms(model_prior):
    prior = PriorProbabilities(make_space(Design("y ~ x0", frame(9, 1), "x0"), model_prior))
    assert prior.inclusion.shape == (0,)
    assert prior.sizes.tolist() == [1]
    assert prior.of([Event()]).tolist() == [[1, 0]]
    assert prior.of([]).shape == (0, 2)


def test_singular_models_that_no_limit_lists():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.random((10, 18)) < 0.25).astype(float).add_prefix("x")
    data = data.loc[:, data.std() > 0].assign(y=rng.normal(size=10))
    space = space_of("y ~ .", data)
    prior = PriorProbabilities(space)
    naive = Listed(replace(space, dependence=space.dependence._replace(tolerance=0)))
    assert abs(naive.marginals[:, 0] / prior.inclusion - 1).max() > 0.03
    np.testing.assert_allclose(Estimated(space, 0).marginals[:, 0], prior.inclusion, rtol=0.02)


def test_sampling_finds_tiny_probabilities():
    space = space_of("y ~ (.)^2", frame(100, 9), Bernoulli(0.7))
    events = [Event(none_of=(0, 1)), Event(any_of=(9, 10, 30))]
    counted = Counted(space)
    sampled = Estimated(space, 0)
    assert counted.marginals.min() < 1e-3
    np.testing.assert_allclose(sampled.marginals, counted.marginals, rtol=0.02)
    np.testing.assert_allclose(sampled.of(events), counted.of(events), rtol=0.02)


def three_way(mains, model_prior):
    """Return the exclusion of a main effect, and the inclusion of a triple, graph by graph."""
    terms = mains + comb(mains, 2) + comb(mains, 3)
    total = lacking = triples = 0
    for k in range(mains + 1):
        graphs = np.arange(2 ** comb(k, 2))
        edge = {pair: graphs >> i & 1 for i, pair in enumerate(combinations(range(k), 2))}
        triangles = sum(
            edge[a, b] & edge[a, c] & edge[b, c] for a, b, c in combinations(range(k), 3)
        )
        kinds = Counter(zip(np.bitwise_count(graphs).tolist(), triangles + 0 * graphs, strict=True))
        for (edges, offered), number in kinds.items():
            for held in range(offered + 1):
                weight = np.exp(model_prior.log_weight(np.array(k + edges + held), terms))
                weight *= comb(mains, k) * number * comb(offered, held)
                total += weight
                lacking += weight * (mains - k) / mains
                triples += weight * held / comb(mains, 3)
    return lacking / total, triples / total


@pytest.mark.parametrize("model_prior", [BetaBinomial(), Bernoulli(0.05)])
def test_three_way_interactions_against_a_count_of_graphs(model_prior):
    prior = PriorProbabilities(space_of("y ~ (.)^3", frame(100, 6), model_prior))
    lacking, triple = three_way(6, model_prior)
    assert not prior.exact
    np.testing.assert_allclose(prior.exclusion[:6], lacking, rtol=0.02)
    np.testing.assert_allclose(prior.inclusion[-20:], triple, rtol=0.02)
    np.testing.assert_allclose(prior.of([Event(all_of=(0, 1, 21))])[0, 0], triple, rtol=0.02)


def test_an_event_that_is_too_tangled_to_count_is_sampled():
    prior = PriorProbabilities(space_of("y ~ (.)^2", frame(400, 24), Bernoulli(0.15)))
    chain = tuple(prior.space.parents.index([i, i + 1]) for i in range(23))
    total = none = 1  # the empty model
    for k in range(1, 25):
        weight = (0.15 / 0.85) ** k / 0.85 ** comb(k, 2)
        total += comb(24, k) * weight
        for links in range(k):  # k main effects with so many links form k - links runs
            none += comb(k - 1, links) * comb(25 - k, k - links) * weight * 0.85**links
    answers = prior.of([Event(chain), Event((0,))])
    np.testing.assert_allclose(answers[:, 0], [1 - none / total, prior.inclusion[0]], rtol=0.02)


def test_sampling_when_each_term_has_its_own_rate():
    space = space_of("y ~ .", frame(100, 40))
    space = replace(space, term_weights=np.random.default_rng(0).normal(0, 0.5, 40))
    np.testing.assert_allclose(Estimated(space, 0).marginals, Counted(space).marginals, rtol=0.02)


def test_dilution_of_equally_correlated_terms():
    space = space_of("y ~ .", frame(100, 40), Dilution())
    prior = PriorProbabilities(replace(space, gram=0.4 * np.eye(40) + 0.6))
    size = np.arange(41)
    weights = np.sqrt(0.4 ** (size - 1.0) * (0.4 + 0.6 * size))
    assert not prior.exact
    np.testing.assert_allclose(prior.inclusion, size @ weights / weights.sum() / 40, rtol=0.02)
    copy = pickle.loads(pickle.dumps(prior))
    assert copy.of([Event((1, 2))]).tolist() == prior.of([Event((1, 2))]).tolist()


def long_sum(model_prior):
    """Return the prior when x0 to x6 add up to the last of 301 terms, and 58 terms fill a model."""
    data = frame(60, 300)
    space = space_of("y ~ .", data.assign(total=data.iloc[:, :7].sum(axis=1)), model_prior)
    assert not space.dependence.limits
    return PriorProbabilities(space)


def test_an_unlisted_sum_of_terms_that_the_prior_favours():
    team = [*(f"x{i}" for i in range(7)), "total"]
    prior = long_sum(Bernoulli({f"x{i}": 0.01 for i in range(300)} | dict.fromkeys(team, 0.9)))
    assert prior.exact
    assert prior.inclusion[-1] == pytest.approx(0.9 * (1 - 0.9**7) / (1 - 0.9**8), rel=1e-9)


def test_an_event_that_nearly_completes_an_unlisted_sum():
    def weight(held):  # of the models with so many given terms of the eight, and no other of them
        return sum(Fraction(choose(293, size - held), comb(301, size)) for size in range(59))

    total = sum(comb(8, held) * weight(held) for held in range(8))
    events = [Event(all_of=tuple(range(7))), Event(all_of=(*range(7), 300))]
    answers = long_sum(BetaBinomial()).of(events)
    np.testing.assert_allclose(answers[:, 0], [float(weight(7) / total), 0], rtol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(0.02, 0.25), (0.3, 0.7)])
def test_all_pairs_when_each_term_has_its_own_rate(low, high):
    space = space_of("y ~ (.)^2", frame(100, 10), Uniform())
    rates = np.random.default_rng(0).uniform(low, high, 55)
    prior = PriorProbabilities(replace(space, term_weights=np.log(rates / (1 - rates))))
    # Given the main effects, the pairs that they allow are independent.
    mains = np.array(list(product([False, True], repeat=10)))
    allowed = np.column_stack([mains[:, parents].all(axis=1) for parents in space.parents[10:]])
    weights = np.prod(np.where(mains, rates[:10], 1 - rates[:10]), axis=1)
    weights /= np.prod(1 - allowed * rates[10:], axis=1)
    weights /= weights.sum()
    given = np.hstack([mains, allowed * rates[10:]])
    np.testing.assert_allclose(prior.inclusion, weights @ given, rtol=0.02)
    np.testing.assert_allclose(prior.exclusion, weights @ (1 - given), rtol=0.02)
    pairs = (10, 25, 40, 54)
    none = weights @ np.prod(1 - given[:, pairs], axis=1)
    every = weights @ np.prod(given[:, pairs], axis=1)
    answers = prior.of([Event(any_of=pairs), Event(all_of=pairs)])
    np.testing.assert_allclose(answers, [[1 - none, none], [every, 1 - every]], rtol=0.02)


@pytest.mark.parametrize("model_prior", [BetaBinomial(), Bernoulli(0.2), Uniform()])
def test_events_among_three_way_interactions(model_prior):
    space = space_of("y ~ (.)^3", frame(100, 5), model_prior, max_size=18)
    events = [*random_events(space.terms, 0, count=6), Event(all_of=(24,), none_of=(0,))]
    np.testing.assert_allclose(Estimated(space, 0).of(events), Listed(space).of(events), rtol=0.02)


def test_dilution_of_many_near_twins():
    space = space_of("y ~ .", frame(100, 40), Dilution(Uniform()))
    prior = PriorProbabilities(replace(space, gram=np.kron(np.eye(20), [[1, 0.99], [0.99, 1]])))
    both = np.sqrt(1 - 0.99**2)
    np.testing.assert_allclose(prior.inclusion, (1 + both) / (3 + both), rtol=0.02)
    answers = prior.of([Event(all_of=(0, 1)), Event(any_of=(38, 39))])
    np.testing.assert_allclose(answers[:, 0], np.array([both, 2 + both]) / (3 + both), rtol=0.02)
