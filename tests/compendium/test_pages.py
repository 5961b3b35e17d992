"""The book's pages lead to their neighbours."""

import re

from tiny import write_notebook

from bmacollin.compendium.pages import write_book


def test_each_page_links_back_and_onward(tmp_path):
    for name in "abc":
        write_notebook(tmp_path, name, "n = 1")
    write_book(tmp_path)
    for name, links in [("a", "index b"), ("b", "a index c"), ("c", "b index")]:
        navigation = re.search(
            "<nav>.*?</nav>", (tmp_path / f"html/{name}.html").read_text("utf-8")
        )
        assert re.findall(r'href="(\w+)\.html', navigation[0]) == links.split()
