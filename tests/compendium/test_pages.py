"""The book's pages lead to their neighbours."""

import re
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4
from tiny import put, write_notebook

from bmacollin.cli import main
from bmacollin.compendium.files import HOME
from bmacollin.compendium.pages import render, write_book

pytestmark = pytest.mark.usefixtures("small_explorer")


def test_each_page_links_back_and_onward(tmp_path):
    for name in "abc":
        write_notebook(tmp_path, name, "n = 1")
    write_book(tmp_path)
    for name, links in [("a", "index b"), ("b", "a index c"), ("c", "b index")]:
        navigation = re.search(
            "<nav>.*?</nav>", (tmp_path / f"html/{name}.html").read_text("utf-8")
        )
        assert re.findall(r'href="(\w+)\.html', navigation[0]) == links.split()


def test_the_pages_link_up_and_hold_no_raw_mathematics(tmp_path):
    assert main(["html", str(HOME), "--out", str(tmp_path)]) == 0
    pages = {
        path.name: BeautifulSoup(path.read_text("utf-8"), "html.parser")
        for path in tmp_path.glob("*.html")
    }
    assert {link["href"] for link in pages["index.html"]("a")} == set(pages) - {"index.html"}
    for name, page in pages.items():
        for link in page.select("a:not([href^=http])"):
            file, _, heading = link["href"].partition("#")
            assert (tmp_path / unquote(file or name)).is_file(), (name, link)
            spellings = [heading, unquote(heading)]  # a browser tries both
            assert not heading or pages[file or name].find(id=spellings), (name, link)
        for code in page(["pre", "code"]):
            code.clear()
        assert "$" not in page.text
    assert pages["02_formulas.html"].math


def test_a_mistake_in_a_formula_names_its_notebook(tmp_path, capsys):
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell("So $x^$ holds.")])
    put(tmp_path / "notebooks/mine.ipynb", nbformat.writes(notebook))
    assert main(["html", str(tmp_path)]) != 0
    assert "mine.ipynb: cannot read the formula $x^$" in capsys.readouterr().err
    assert not (tmp_path / "html").exists()


def test_a_notebook_is_not_hidden_by_one_of_the_books_own_pages(tmp_path):
    write_notebook(tmp_path, "figures", "n = 1")
    with pytest.raises(ValueError, match=r"rename .*figures\.ipynb"):
        write_book(tmp_path)


def test_an_image_carries_its_alt_text():
    alt = 'Bars where "r" > 0.5 & <b>rising</b>'
    image = v4.new_output(
        "display_data", {"image/png": "AAAA"}, metadata={"image/png": {"alt": alt}}
    )
    page = render(v4.new_notebook(cells=[v4.new_code_cell(outputs=[image])]), "A page")
    assert BeautifulSoup(page, "html.parser").img["alt"] == alt


def test_tables_scroll_and_figures_enlarge_without_a_script():
    shown = [{"text/html": "<table><tr><th>a</th></tr></table>"}, {"image/png": "AAAA"}]
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data) for data in shown])
    page = render(v4.new_notebook(cells=[cell]), "A page", css="p { color: red }").decode()
    assert '<div class="scroll"><table>' in page
    assert re.search(r'<label class="zoom"><input type="checkbox"[^>]*><img[^>]*></label>', page)
    assert "p { color: red }</style>" in page
    assert "<script" not in page
