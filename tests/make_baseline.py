"""Write data/baseline.json: our exact numbers, and the simulated ones over many seeds.

It runs the notebooks' own cells. Name notebooks to redo only those.
"""

import contextlib
import io
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import numpy as np

from bmacollin.compendium.files import STAGE

ROOT = Path(__file__).resolve().parents[1]
SEEDS = range(1, 101)  # not 0, which is the run that gets checked


def run(cells, name, seed):
    with TemporaryDirectory() as stage, contextlib.redirect_stdout(io.StringIO()):
        os.environ[STAGE] = stage
        space = {}
        for cell in cells:
            exec(cell.source, space)
            if "parameters" in cell.metadata.get("tags", ()) and seed:
                space["seed"] = seed
        return json.loads(Path(stage, f"data/tables/numbers/{name}.json").read_text())


def summarise(cells, name):
    record = run(cells, name, seed=0)
    cells = [cell for cell in cells if "book.figure(" not in cell.source]  # they are slow
    others = [run(cells, name, seed)["simulated"] for seed in SEEDS if record["simulated"]]
    for key in record["simulated"]:
        values = [other[key] for other in others]
        mean = float(f"{np.mean(values):.6g}")
        sd = float(f"{np.std(values, ddof=1):.6g}")
        record["simulated"][key] = {"mean": mean, "sd": sd, "seeds": len(values)}
    return record


if __name__ == "__main__":
    os.chdir(ROOT / "notebooks")
    target = ROOT / "data/baseline.json"
    for path in sorted(Path().glob("[0-9]*.ipynb")):
        code = [c for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
        wanted = path.stem in (sys.argv[1:] or [path.stem])
        if wanted and any("book.record(" in c.source for c in code):
            print(path.stem, flush=True)
            record = summarise(code, path.stem)
            stored = json.loads(target.read_text()) | {path.stem: record}
            target.write_text(json.dumps(dict(sorted(stored.items())), indent=1) + "\n")
