"""A fit's summary, as text and as HTML."""

from collections.abc import Sequence
from html import escape
from textwrap import fill

import pandas as pd

from bmacollin.diagnostics.collinearity import masked_groups
from bmacollin.regression.estimates import Fit
from bmacollin.search.sampler import Sampled

MAX_ROWS = 50
FORMATS = {"prior": ".3f", "inclusion": ".3f", "error": ".4f", "rhat": ".3f", "probability": ".3g"}


class Summary(str):
    """Text that shows as tables in Jupyter."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def listing(names: Sequence[str], word: str = "and") -> str:
    """Join names as a sentence would."""
    names = names if len(names) <= 12 else [*names[:10], f"{len(names) - 10} others"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def masked_sentences(fit: Fit) -> list[tuple[tuple[str, ...], str]]:
    """Return the terms of each masked group, and what to make of it."""
    found = []
    for numbers, probability in masked_groups(fit._posterior):
        terms, most = tuple(fit.terms[i] for i in numbers), fit.inclusion.iloc[numbers].max()
        message = (
            f"{listing(terms)} mask each other: at least one is in the model with probability "
            f"{'over 0.999' if probability > 0.999 else f'{probability:.3f}'}, yet none alone is "
            f"above {most:.2f}. Report them as a group, and do not drop them all."
        )
        found.append((terms, message))
    return found


def _shown(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes("number")
    return frame.assign(
        **{name: [format(x, FORMATS.get(name, ".4g")) for x in numbers[name]] for name in numbers}
    ).replace("nan", "")


def summarise(fit: Fit) -> Summary:
    """Return the summary. See `Fit.summary`."""
    posterior, notes = fit._posterior, list(fit.notes)
    how = f"Enumerated all {fit.n_models:,} admissible models."
    if isinstance(posterior, Sampled):
        how = f"Sampled the models by MCMC. {posterior.describe()}"
        notes = [note for note in notes if note not in how]
    if fit._whole is fit:
        notes += [f"Masked group: {message}" for _, message in masked_sentences(fit)]
    else:
        how = f"Restricted to {fit.n_models:,} of the models."
    space = posterior.space
    about = f"{fit.n:,} {'weighted ' * fit._design.weighted}rows; "
    about += f"priors {fit.prior} and {fit.model_prior}"
    about += f"; max_size={space.max_size}." if space.max_size < len(space.free) else "."
    heading = [f"Bayesian model averaging: {fit.formula}", about, how]

    terms, coef, top = fit.inclusion_table(), fit.coef(), fit.top(5)
    if not (fit._beforehand.by_size or fit._beforehand.search.converged):
        notes.append(
            "Prior inclusion was sampled and did not converge, so Bayes factors are rough."
        )
    if len(terms) > MAX_ROWS:
        keep = terms.inclusion.rank(method="first", ascending=False).to_numpy() <= MAX_ROWS // 2
        notes.append(f"The tables show the {keep.sum()} most probable of the {len(terms):,} terms.")
        terms, coef = terms[keep], coef[[True, *keep[space.owner]]]
    top["terms"] = [" + ".join(model) or "(intercept only)" for model in top.terms]
    tables = {
        "Terms": terms.rename_axis(None),
        "Coefficients, with 95% intervals": coef,
        "Best models" + " among the models visited" * (fit.search == "mcmc"): top[
            ["probability", "Bayes factor", "R²", "terms"]
        ].rename_axis(None),
    }
    text = [heading[0], *(fill(line, 100) for line in heading[1:])]
    html = [f"<p><b>{escape(heading[0])}</b><br>{escape(about)}<br>{escape(how)}</p>"]
    for title, table in tables.items():
        text += ["", title, _shown(table).to_string()]
        with pd.option_context("display.max_colwidth", None):
            html += [f"<p><b>{title}</b></p>", _shown(table).to_html(border=0)]
    if notes:
        text += ["", "Notes", *(fill(f"- {note}", 100, subsequent_indent="  ") for note in notes)]
        html += [
            "<p><b>Notes</b></p><ul>",
            *(f"<li>{escape(note)}</li>" for note in notes),
            "</ul>",
        ]
    summary = Summary("\n".join(text))
    summary.html = f'<div class="mathjax_ignore tex2jax_ignore">{"".join(html)}</div>'
    return summary
