"""Run the numbered notebooks in order. `stamps` says which to skip, and `edits` what to keep."""

import csv
import time
from collections import Counter
from pathlib import Path

from bmacollin.compendium import edits, stamps
from bmacollin.compendium.execute import NotebookError, execute, parameter_names
from bmacollin.compendium.files import digest, refuse_open, scratch_folder, write
from bmacollin.compendium.layout import copy_inputs
from bmacollin.compendium.stamps import Inputs, Job
from bmacollin.compendium.terminal import short


def reproduce(
    folder: Path,
    params: Path | None = None,
    out: Path | None = None,
    only: str | None = None,
    force: bool = False,
) -> None:
    """Bring a copy of the compendium up to date, and print its scorecard.

    Parameters
    ----------
    folder : Path
        It holds ``notebooks/``.
    params : Path, optional
        A YAML file of settings. Only the notebooks that take settings are run, and the scorecard.
    out : Path, optional
        Where results go. With `params` the default is ``runs/<its name>``, and else `folder`.
    only : str, optional
        Run just the notebooks, numbered or not, whose names start like this.
    force : bool
        Run everything, and replace notebooks and inputs in `out` even if they have been edited.
    """
    folder = folder.resolve()
    if out is None:
        out = folder / "runs" / params.stem if params else folder
    out = out.resolve()
    if params and out == folder:
        raise ValueError("a run with other parameters needs an output folder of its own")

    numbered = sorted(folder.glob("notebooks/[0-9][0-9]_*.ipynb"))
    chosen = sorted(folder.glob(f"notebooks/{only}*.ipynb")) if only else numbered
    if not chosen and only:
        raise ValueError(f"no notebook in {folder} has a name that starts with {only!r}")
    if not chosen:
        raise ValueError(f"{folder} has no numbered notebooks. `bmacollin new DIR` lays them out.")
    settings = _settings(sorted({*numbered, *chosen}), params)
    jobs = [Job(notebook, settings[notebook], out) for notebook in chosen if notebook in settings]
    if not jobs:
        raise ValueError(f"{chosen[0].name} takes no settings: it has no cell tagged `parameters`")

    if out != folder:
        for job in jobs:
            if not force and edits.is_edited(out, job.name, _first_format_hash(job, job.name)):
                raise edits.refusal(out / job.name)
        copy_inputs(folder, out, {notebook.stem for notebook in settings}, force)

    current = set()
    for job in jobs:
        try:
            status = _update(job, force)
            current.add(job.notebook.stem)
        except NotebookError as error:
            if error.cause != "DataUnavailableError":
                raise
            status = f"NOT RERUN. {str(error).partition(f'{error.cause}: ')[2]}"
        print(f"{job.notebook.stem:<23} {status}", flush=True)
    if not only:
        _print_scorecard(out / "data/tables/scorecard.csv", current)


def _settings(notebooks: list[Path], params: Path | None) -> dict[Path, dict[str, object]]:
    """Return the notebooks that take part in a run, each with the settings that it takes."""
    if params is None:
        return {notebook: {} for notebook in notebooks}
    from bmacollin.compendium.settings import read_settings  # slow to import

    names = {notebook: parameter_names(notebook) for notebook in notebooks}
    values = read_settings(params, set().union(*names.values()))
    return {
        notebook: {name: value for name, value in values.items() if name in names[notebook]}
        for notebook in notebooks
        if names[notebook] or "scorecard" in notebook.stem
    }


def _update(job: Job, force: bool) -> str:
    """Run a notebook unless it is current, and say which happened."""
    inputs = stamps.inputs_of(job)
    if not force and stamps.is_current(job, inputs):
        return "up to date"
    started = time.perf_counter()
    doubt = _run(job, inputs, force).doubt
    status = f"done in {time.perf_counter() - started:.0f} s"
    return f"{status}. It will run again, as {doubt}." if doubt else status


def _run(job: Job, inputs: Inputs, force: bool) -> Inputs:
    """Execute a notebook, and only then move its results into place. Return what it read."""
    source = digest(job.notebook)
    cwd = job.out / "notebooks"
    cwd.mkdir(parents=True, exist_ok=True)
    job.stamp.parent.mkdir(parents=True, exist_ok=True)
    # The user's own notebook keeps its cells, and --force has asked for a copy to be replaced.
    replaceable = digest(job.out / job.name) if job.in_place or force else None
    with scratch_folder(job.stamp.parent) as scratch:
        stage = scratch / "stage"
        write(stage / job.name, execute(job.notebook, job.settings, cwd, scratch))
        if digest(job.notebook) != source:
            message = f"{job.notebook.name} was edited while it ran. Run again."
            raise NotebookError(message, "Edited")
        inputs = stamps.inputs_after_run(job, inputs)
        staged = sorted(path for path in stage.rglob("*") if path.is_file())
        results = {path.relative_to(stage).as_posix(): digest(path) for path in staged}
        changed = [name for name in results if digest(job.out / name) != results[name]]
        for name in changed:
            refuse_open(job.out / name)
        for name in changed:
            place = job.out / name
            new = results[name]
            if edits.is_edited(job.out, name, new, replaceable, _first_format_hash(job, name)):
                edits.set_aside(place)
            place.parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(place)
    # A notebook that ran in place still holds the user's cells, so it never counts as ours.
    edits.remember(job.out, [name for name in results if name != job.name or not job.in_place])
    stamps.write_stamp(job, inputs, results)
    return inputs


def _first_format_hash(job: Job, name: str) -> str | None:
    return stamps.first_format_hashes(job).get(name)


def _print_scorecard(path: Path, current: set[str]) -> None:
    if not path.exists():
        return
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    for row in rows:
        if row["notebook"] not in current:
            row["verdict"] = "not rerun"
    print(f"\nScorecard ({short(path)})")
    for source in dict.fromkeys(row["source"] for row in rows):
        its_rows = [row for row in rows if row["source"] == source]
        counts = Counter(row["verdict"] for row in its_rows)
        if counts["does not apply"]:
            print(f"  {source}: the comparison does not apply, as the settings are different")
            continue
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        print(f"  {source}: {tally}")
        for row in its_rows:
            if row["verdict"] == "differs":
                print("    {where}, {quantity}: printed {printed}, ours {ours}".format(**row))
