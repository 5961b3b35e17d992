"""`bmacollin analyse`: a user's own data, through the template notebook."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

import bmacollin as bc
from bmacollin._common import DataError, suggest
from bmacollin.compendium import edits
from bmacollin.compendium.execute import execute, nbformat
from bmacollin.compendium.files import HOME, matching, scratch_folder, write
from bmacollin.compendium.layout import deliver, refuse_edited
from bmacollin.design.design import Design
from bmacollin.formula.formula import Formula
from bmacollin.reading.columns import Table, read_columns
from bmacollin.reading.options import Options, try_cures
from bmacollin.regression.fitting import prepare

RESULTS = ("tables/*", "figures/*")
STYLE = Path(__file__).parent / "report/style.css"
PRIORS: dict[str, Any] = {
    "zellner-siow": lambda scale=1.0: bc.ZellnerSiow(scale=scale),
    "zellner-siow-laplace": lambda scale=1.0: bc.ZellnerSiow(laplace=True, scale=scale),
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
PRIOR = re.compile(
    r"(?P<name>[a-z _-]*[a-z])\s*(?:\((?P<bracketed>.*)\)|[:=]?(?P<numbers>.+))?",
    re.DOTALL | re.IGNORECASE,
)
# A term may hold commas and equals signs of its own, as in poly(x, degree=2)=0.9.
RATE = re.compile(r"\s*(?P<term>.+?)\s*=\s*(?P<rate>[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*(?:,|$)")
# Each flag that says how to read the file, and the argument of `read_table` that it sets.
READING = {
    "decimal": "decimal",
    "header": "header",
    "sheet": "sheet",
    "text": "text",
    "na": "missing",
    "encoding": "encoding",
    "skip": "skip",
}


def named(text: str, choices: dict[str, Any]) -> Any:
    """Return the prior that text such as ``"g:100"``, ``"g=100"`` or ``"bernoulli(0.1)"`` names."""
    parts = PRIOR.fullmatch(text.strip())
    name = parts["name"].lower() if parts else text
    spelt = {key.replace("-", ""): key for key in choices} | {"gprior": "g"}
    key = spelt.get(re.sub("[ _-]", "", name), "")
    if not parts or key not in choices:
        raise ValueError(f"there is no prior {name!r} of that kind. {suggest(name, choices)}")
    written = parts["bracketed"] or parts["numbers"]
    if key == "bernoulli" and written and "=" in written:
        return bc.Bernoulli(_rates(written))
    try:
        numbers = [float(number) for number in written.split(",")] if written else []
    except ValueError:
        raise ValueError(
            f"cannot make the prior {text!r}: only numbers can follow its name, as in g:100 or "
            "beta-binomial:1,5"
        ) from None
    try:
        return choices[key](*numbers)
    except (TypeError, ValueError) as error:
        why = error if isinstance(error, ValueError) else "it takes fewer numbers"
        raise ValueError(f"cannot make the prior {text!r}: {why}") from error


def _rates(text: str) -> dict[str, float]:
    """Return the rate of each term in text such as ``"age=0.9,Smoke=0.2"``."""
    if RATE.sub("", text):
        raise ValueError(f"cannot read the prior rates {text!r}: write them as age=0.9,smoke=0.2")
    rates = {}
    for term, rate in RATE.findall(text):
        if term in rates:
            raise ValueError(f"{term!r} is given more than one rate")
        rates[term] = float(rate)
    return rates


def read_for(
    formula: str, file: str | Path, weights: str | None = None, **reading: Any
) -> pd.DataFrame:
    """Read a file as `read_table` does, refusing only what is wrong with the columns in use.

    The index is the file's row names or else its lines, so that errors can name them.
    """
    table = _read(formula, Path(file), weights, reading)
    if table.problems:
        raise table.error()
    return table.data


def _variables(formula: str, columns: list[str], weights: str | None) -> list[str]:
    parsed = Formula(formula, columns, set())
    return [*parsed.response_variables, *parsed.predictor_variables, *filter(None, [weights])]


def _read(formula: str, file: Path, weights: str | None, reading: dict[str, Any]) -> Table:
    def choice(columns: list[str]) -> list[str]:
        with suppress(ValueError):  # the fit reports a mistake in the formula
            return _variables(formula, columns, weights)
        return []

    table = read_columns(file, Options(**reading), choice)
    labels = dict.fromkeys(reading.get("text", ()), "category")  # factors, even if like numbers
    table.data = table.data.astype(labels).set_axis(table.rows)
    return table


def _reading(flags: dict[str, Any]) -> dict[str, Any]:
    return {READING[flag]: flags[flag] for flag in READING if flags[flag] not in (None, [])}


def _check(file: Path, flags: dict[str, Any]) -> None:
    """Do all that comes before the search. An error offers its cure in terms of the flags."""
    formula = flags["formula"]
    fitting = {flag: value for flag, value in flags.items() if flag not in READING}
    try:
        table = _read(formula, file, flags["weights"], _reading(flags))
    except DataError as error:
        raise _in_flags(error) from None
    if table.problems:
        refusal = _in_flags(table.error())
        hopeless = [name for name, problem in table.problems if not problem.options]
        if hopeless:
            quoted = [name if name.isidentifier() else f"`{name}`" for name in hopeless]
            without = " - ".join([formula, *dict.fromkeys(quoted)])
            with suppress(ValueError):
                if not set(hopeless) & set(_variables(without, list(table.data), flags["weights"])):
                    refusal.formula = without
        raise refusal
    if flags["header"] is False and not re.search(r"\bV\d", formula):
        last = table.data.columns[-1]
        problem = f"the formula must name the columns V1 to {last}. Is {last} the response?"
        raise DataError([problem], formula=f"{last} ~ .")
    prepare(data=table.data, **fitting)


def _in_flags(error: DataError) -> DataError:
    """Rename the reader's `missing`, since the fit has an argument of that name too."""
    problems = [problem.replace("use missing= ", "use --na ") for problem in error.problems]
    options = {"na" if name == "missing" else name: value for name, value in error.options.items()}
    return DataError(problems, options=options)


def read_new(
    design: Design, file: str | Path, fitted_file: str | Path, **reading: Any
) -> pd.DataFrame:
    """Read rows to predict as the fitted file was read, and refuse any that cannot be predicted."""
    file = Path(file)
    needed = design.formula.predictor_variables
    reading.pop("skip", None)  # those lines were in the fitted file
    if file.suffix.lower() != Path(fitted_file).suffix.lower():
        reading.pop("sheet", None)
    reading["text"] = [name for name in reading.get("text", ()) if name in needed]
    used = [*needed, *filter(None, [design.weight_name])]
    try:
        table = read_columns(file, Options(**reading), lambda names: used)
        if table.problems:
            raise table.error()
        new = table.data.set_axis(table.rows)
        if reading.get("header") is False and new.shape[1] != design.data.shape[1]:
            raise ValueError(
                f"with no header, it needs the same {design.data.shape[1]} columns as the fitted "
                f"file, and it has {new.shape[1]}"
            )
        design.new_rows(new, None, with_response=False)
    except ValueError as error:
        problems = _in_flags(error).problems if isinstance(error, DataError) else [str(error)]
        raise ValueError(f"cannot predict {file.name}: {' '.join(problems)}") from None
    return new


def analyse(
    file: Path, formula: str, out: Path, force: bool, predict: Path | None = None, **options: Any
) -> None:
    """Leave a report, its tables and figures, its notebook and a copy of the data in `out`."""
    priors = {
        "prior": named(options["prior"], PRIORS),
        "model_prior": named(options["model_prior"], MODEL_PRIORS),
    }
    try_cures(lambda flags: _check(file, flags), {"formula": formula} | options | priors)
    reading = _reading(options)
    fitting = {flag: value for flag, value in options.items() if flag not in READING}
    parameters = {"file": file.name, "reading": reading, "formula": formula, **fitting}
    inputs = {file.name: file.read_bytes()}
    parameters["predict"] = None
    if predict:
        data = read_for(formula, file, options["weights"], **reading)
        read_new(prepare(formula, data, **fitting | priors).design, predict, file, **reading)
        parameters["predict"] = f"predict/{predict.name}"  # it may share the data's name
        inputs[parameters["predict"]] = predict.read_bytes()
    refuse_edited(inputs | {"analysis.ipynb": b"", "report.html": b""}, out, force)

    results = _run(parameters, inputs)
    deliver(inputs | results, out, force)
    # Results of an earlier analysis would pass for this one's.
    for name in matching(out, *RESULTS):
        if name not in results and name in edits.written(out) and not edits.is_edited(out, name):
            (out / name).unlink()
    print(f"Read {out / 'report.html'}, or edit {out / 'analysis.ipynb'}")


def _run(parameters: dict[str, Any], inputs: dict[str, bytes]) -> dict[str, bytes]:
    """Run the template, and return the notebook, the report, and its tables and figures."""
    with scratch_folder() as scratch:
        for name, content in inputs.items():
            write(scratch / "work" / name, content)
        template = HOME / "notebooks/analysis_template.ipynb"
        executed = execute(template, parameters, scratch / "work", scratch)
        stage = scratch / "stage"
        results = {name: (stage / name).read_bytes() for name in matching(stage, *RESULTS)}
    # One cell of settings is clearer to edit than the template's followed by papermill's.
    notebook = nbformat.reads(executed.decode(), as_version=4)
    at = [cell.id for cell in notebook.cells].index("injected-parameters")
    notebook.cells[at - 1].source = notebook.cells.pop(at).source
    results["analysis.ipynb"] = nbformat.writes(notebook).encode()

    from bmacollin.compendium.pages import render  # slow to import

    notebook.cells = [
        cell for cell in notebook.cells if "notebook-only" not in cell.metadata.get("tags", ())
    ]
    title = f"{parameters['file']}: {parameters['formula']}"
    results["report.html"] = render(notebook, title, code=False, css=STYLE.read_text("utf-8"))
    return results
