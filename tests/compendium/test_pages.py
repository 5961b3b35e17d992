"""The book's pages lead to their neighbours."""

import re

from nbformat import v4
from tiny import write_notebook

from bmacollin.cli import main
from bmacollin.compendium.files import HOME
from bmacollin.compendium.pages import render, write_book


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
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.glob("*.html")}
    assert set(re.findall(r'href="(\w+\.html)', pages["index.html"])) == set(pages) - {"index.html"}
    for text in pages.values():
        assert all(link in pages for link in re.findall(r'href="(?!data:|#|http)([^"#]+)', text))
        assert "$" not in re.sub(r"(?s)<(pre|code).*?</\1>", "", text)
    assert "<math" in pages["02_formulas.html"]


def test_tables_scroll_and_figures_enlarge_without_a_script():
    shown = [{"text/html": "<table><tr><th>a</th></tr></table>"}, {"image/png": "AAAA"}]
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data) for data in shown])
    page = render(v4.new_notebook(cells=[cell]), "A page", css="p { color: red }").decode()
    assert '<div class="scroll"><table>' in page
    assert re.search(r'<label class="zoom"><input type="checkbox"[^>]*><img[^>]*></label>', page)
    assert "p { color: red }</style>" in page
    assert "<script" not in page
