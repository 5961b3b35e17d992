"""The example data sets. docs/data.md gives their sources and terms."""

import os
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import TqdmWarning

from bmacollin._common import check_choice
from bmacollin.compendium.files import digest, find

ROW_NAMES = {
    "usair": "city",
    "uscrime": None,
    "hald": None,
    "growth": "country",
    "toothgrowth": None,
    "birthwt": None,
    "warpbreaks": None,
}

MORTALITY_URL = (
    "https://raw.githubusercontent.com/cran/Sleuth2/"
    "cf02a243bebd99bb4ef8633f60afbe097e1691d9/data/ex1217.rda"
)
MORTALITY_SHA256 = "ff093fb02383559e43ab5d5090c84b4909cb11acfa59796ce040e7b93bdfa4b1"


class DataUnavailableError(OSError):
    """A data set is not on this machine, and could not be downloaded."""


def load(name: str) -> pd.DataFrame:
    """Return an example data set.

    Parameters
    ----------
    name : str
        One of "usair", "uscrime", "hald", "growth", "toothgrowth", "birthwt", "warpbreaks" and
        "mortality".
        The mortality data is not shipped. It is read from ``ex1217.rda`` in the folder named by
        the environment variable ``BMACOLLIN_DATA``, or else downloaded once.
    """
    check_choice("name", name, [*ROW_NAMES, "mortality"])
    if name != "mortality":
        return pd.read_csv(find(f"data/raw/{name}.csv"), index_col=ROW_NAMES[name])
    import rdata

    frame = rdata.read_rda(_mortality_file(), default_encoding="ascii")["ex1217"]
    return frame.rename(columns=str).set_index("City")


def _mortality_file() -> Path:
    folder = os.environ.get("BMACOLLIN_DATA")
    if folder and (path := Path(folder, "ex1217.rda")).exists():
        if digest(path) != MORTALITY_SHA256:
            raise ValueError(f"{path} is not the file from Sleuth2 2.0-7: its checksum differs")
        return path
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):  # it asks for ipywidgets
        import pooch
    pooch.get_logger().setLevel("WARNING")
    get = partial(pooch.retrieve, fname="ex1217.rda", downloader=pooch.HTTPDownloader(timeout=4))
    try:
        return Path(get(MORTALITY_URL, MORTALITY_SHA256, path=pooch.os_cache("bmacollin")))
    except (OSError, ValueError) as error:  # ValueError: something else answered, such as a portal
        raise DataUnavailableError(
            "The mortality data could not be downloaded. Put ex1217.rda (from the R package "
            "Sleuth2) in a folder, and name the folder in BMACOLLIN_DATA."
        ) from error
