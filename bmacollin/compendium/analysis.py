"""`bmacollin analyse`: a user's own data, through the template notebook."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import bmacollin as bc
from bmacollin._common import suggest
from bmacollin.compendium.execute import execute, nbformat
from bmacollin.compendium.files import HOME
from bmacollin.compendium.layout import deliver, refuse_edited
from bmacollin.regression.fitting import prepare

PRIORS: dict[str, Any] = {
    "zellner-siow": bc.ZellnerSiow,
    "zellner-siow-laplace": lambda: bc.ZellnerSiow(laplace=True),
    "g": bc.GPrior,
    "hyper-g": bc.HyperG,
    "hyper-g-n": bc.HyperGN,
    "empirical-bayes": bc.EmpiricalBayes,
    "bic": bc.BIC,
    "aic": bc.AIC,
}
MODEL_PRIORS: dict[str, Any] = {
    "beta-binomial": bc.BetaBinomial,
    "uniform": bc.Uniform,
    "bernoulli": bc.Bernoulli,
    "dilution": lambda power=0.5: bc.Dilution(power=power),
}


def named(text: str, choices: dict[str, Any]) -> Any:
    """Return the prior that text such as ``"g:100"`` or ``"beta-binomial:1,5"`` names."""
    name, _, numbers = text.lower().partition(":")
    spelt = {key.replace("-", ""): key for key in choices} | {"gprior": "g"}
    if (key := spelt.get("".join(filter(str.isalpha, name)))) not in choices:
        raise ValueError(f"there is no prior {name!r} of that kind. {suggest(name, choices)}")
    try:
        return choices[key](*map(float, filter(None, numbers.split(","))))
    except (TypeError, ValueError) as error:
        why = error if isinstance(error, ValueError) else "it takes fewer numbers"
        raise ValueError(f"cannot make the prior {text!r}: {why}") from error


def analyse(file: Path, formula: str, out: Path, force: bool, **options: Any) -> None:
    """Leave an editable notebook, a copy of the data and an HTML report in `out`."""
    reading = {key: options.pop(key) for key in ("decimal", "header", "sheet", "text")}
    priors = {
        "prior": named(options["prior"], PRIORS),
        "model_prior": named(options["model_prior"], MODEL_PRIORS),
    }
    data = bc.read_table(file, **reading)
    if isinstance(data.index, pd.RangeIndex):
        data.index += 1  # an error counts the rows as a person would
    prepare(formula, data, **options | priors)  # mistakes stop it here
    files = {file.name: file.read_bytes(), "analysis.ipynb": b"", "report.html": b""}
    refuse_edited(files, out, force)

    from bmacollin.compendium.pages import render  # slow to import

    reading = {key: value for key, value in reading.items() if value}
    parameters = {"file": file.name, "reading": reading, "formula": formula, **options}
    with TemporaryDirectory() as scratch:
        (cwd := Path(scratch, "work")).mkdir()
        (cwd / file.name).write_bytes(files[file.name])
        executed = execute(
            HOME / "notebooks/analysis_template.ipynb", parameters, cwd, Path(scratch)
        )
    # One cell of settings is clearer to edit than the template's followed by papermill's.
    notebook = nbformat.reads(executed.decode(), as_version=4)
    at = [cell.id for cell in notebook.cells].index("injected-parameters")
    notebook.cells[at - 1].source = notebook.cells.pop(at).source
    files["analysis.ipynb"] = nbformat.writes(notebook).encode()
    notebook.cells = [
        cell for cell in notebook.cells if "notebook-only" not in cell.metadata.get("tags", ())
    ]
    files["report.html"] = render(notebook, f"BMA: {formula}", code=False)
    deliver(files, out, force)
    print(f"Read {out / 'report.html'}, or edit {out / 'analysis.ipynb'}")
