"""Files saved by Stata, SPSS and R, whose columns have names and types already."""

import warnings
from pathlib import Path

import pandas as pd

from bmacollin.reading.options import Options
from bmacollin.reading.workbook import choose

PACKAGES = {
    ".dta": "Stata",
    ".sav": "SPSS",
    ".zsav": "SPSS",
    ".rds": "R",
    ".rda": "R",
    ".rdata": "R",
}


def read_saved(path: Path, options: Options) -> pd.DataFrame:
    """Return the data frame in a file. Labelled values become categories."""
    package = PACKAGES[path.suffix.lower()]
    kind = f"a file from {package}"
    options.refuse(kind, "decimal", "header", "skip")
    if package != "R":
        options.refuse(kind, "sheet")
    if package == "Stata":
        options.refuse(kind, "encoding")
    try:
        objects = _objects(path, package, options.encoding)
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"it cannot be read as {kind}: {error}") from error
    frames = {name: item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    if not frames:
        raise ValueError("it holds no data frame. In R, save the result of as.data.frame().")
    sizes = {str(name): frame.size for name, frame in frames.items()}
    return frames[choose(sizes, options.sheet, "data frames")].rename(columns=str)


def _objects(path: Path, package: str, encoding: str | None) -> dict[str, object]:
    if package == "Stata":
        return {path.stem: pd.read_stata(path, preserve_dtypes=False)}
    if package == "SPSS":
        import pyreadstat

        frame, _ = pyreadstat.read_sav(str(path), apply_value_formats=True, encoding=encoding)
        return {path.stem: frame}

    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # a tibble is a data frame
        saved = read(path, constructor_dict=classes, default_encoding=encoding or "utf-8")
    return saved if isinstance(saved, dict) else {path.stem: saved}
