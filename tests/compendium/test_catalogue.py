"""The list of tables and figures is in the thesis's order, and up to date."""

import re

import nbformat
from nbformat import v4
from tiny import put

from bmacollin.compendium.catalogue import for_docs
from bmacollin.compendium.files import HOME
from bmacollin.compendium.pages import write_book


def captioned(kind, name, caption):
    mark = {"bmacollin": {"kind": kind, "name": name}}
    output = v4.new_output("display_data", {"text/markdown": caption}, metadata=mark)
    return v4.new_code_cell(outputs=[output])


def test_the_thesis_comes_first_and_links_lead_to_headings_and_files(tmp_path, small_explorer):
    cells = [
        v4.new_markdown_cell("# One\n\n## The `grid` (again)\n\n```\n# no heading\n```"),
        captioned("figure", None, "Unsaved,\nlike [this](one.ipynb)."),
        captioned("figure", "a", "**Figure A.1.** Last."),
        captioned("figure", "my plot", "**Figure 5.10.** Later."),
        captioned("figure", "c", "**Figure 5.2.** Sooner."),
        captioned("table", "t", "**Table 5.1.** First."),
    ]
    put(tmp_path / "notebooks/one.ipynb", nbformat.writes(v4.new_notebook(cells=cells)))
    put(tmp_path / "figures/my plot.png", "a picture")
    put(tmp_path / "data/tables/t.csv", "a table")

    text = for_docs(tmp_path)
    order = ["First", "Sooner", "Later", "Last", "Unsaved"]
    assert re.findall("|".join(order), text) == order
    assert set(re.findall(r"\]\(<?(.*?)>?\)(?:$| ·|\.)", text, re.MULTILINE)) == {
        "../notebooks/one.ipynb#The-grid-(again)",
        "../notebooks/one.ipynb",
        "../figures/my%20plot.png",
        "../data/tables/t.csv",
    }

    write_book(tmp_path)
    page = (tmp_path / "html/figures.html").read_text("utf-8")
    assert 'href="one.html#The-grid-(again)"' in page
    assert 'href="files/figures/my%20plot.png"' in page
    assert (tmp_path / "html/files/figures/my plot.png").read_text() == "a picture"


def test_the_list_in_the_docs_is_current():
    assert (HOME / "docs/figures.md").read_text("utf-8") == for_docs(HOME), "run `make list`"
