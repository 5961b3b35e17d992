"""The shipped notebooks as a reader meets them: links, captions and alt text."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
CHAPTERS = sorted(path.name for path in FOLDER.glob("[0-8][0-9]_*.ipynb"))
BOOK = [*CHAPTERS, "99_scorecard.ipynb", "answers.ipynb"]

THESIS_TABLES = "3.1 3.2 4.1 4.2 4.3 5.1".split()
THESIS_FIGURES = "3.1 4.1 5.1 5.2 5.3 A.1 A.2 A.3 A.4 A.5 B.1 B.2 B.3".split()


def cells(name, kind):
    return [cell for cell in nbformat.read(FOLDER / name, 4).cells if cell.cell_type == kind]


def prose(name):
    return "\n\n".join(cell.source for cell in cells(name, "markdown"))


def outputs(name):
    return [output for cell in cells(name, "code") for output in cell.outputs]


def captions(name):
    marked = [output for output in outputs(name) if "bmacollin" in output.get("metadata", {})]
    return [(output.metadata.bmacollin, output.data["text/markdown"]) for output in marked]


def exercises(name):
    """Return each exercise's text by its number, such as 3.1."""
    items = re.findall(r"(?m)^(\d+)\. (.*)", prose(name).partition("## Exercises")[2])
    return {f"{int(name[:2])}.{number}": text for number, text in items}


@pytest.mark.parametrize("name", BOOK)
def test_links_lead_to_real_notebooks_and_headings(name):
    for target, anchor in re.findall(r"\]\((\w+\.ipynb)#?([^)]*)\)", prose(name)):
        headings = re.findall(r"(?m)^#+ (.*)", prose(target))
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_exercise_links_to_its_answer_and_back(name):
    answers = dict(re.findall(r"### Exercise (\S+)\n\n(.*)", prose("answers.ipynb")))
    assert exercises(name)
    for number, text in exercises(name).items():
        assert f"(answers.ipynb#Exercise-{number})" in text
        assert f"({name}#Exercises)" in answers[number]


def test_the_answers_are_in_the_order_of_the_exercises():
    asked = [number for name in CHAPTERS for number in exercises(name)]
    assert re.findall(r"### Exercise (\S+)", prose("answers.ipynb")) == asked


def test_no_answer_calls_the_package_in_a_way_not_yet_taught():
    taught = ""
    sections = nbformat.read(FOLDER / "answers.ipynb", 4).cells
    chapters = iter(CHAPTERS)
    for cell in sections:
        if cell.source.startswith("## Notebook"):
            taught += "".join(each.source for each in cells(next(chapters), "code"))
        elif cell.cell_type == "code":
            verbs = r"\b(approximate|simulate|expect|fit|diagnose|credible_sets)\("
            for verb in re.findall(verbs, cell.source):
                assert f"{verb}(" in taught, cell.source


@pytest.mark.parametrize("name", BOOK)
def test_each_figure_and_table_is_given_a_caption(name):
    for cell in cells(name, "code"):
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.Call) and re.fullmatch(
                r"book\.(figure|table)", ast.unparse(node.func)
            ):
                assert "caption" in [keyword.arg for keyword in node.keywords], cell.source


def test_each_image_has_its_own_alt_text():
    images = [
        each for name in BOOK for each in outputs(name) if "image/png" in each.get("data", {})
    ]
    alts = [image.metadata["image/png"]["alt"] for image in images]
    assert len(set(alts)) == len(alts) > len(THESIS_FIGURES)
    assert all(len(alt.split()) >= 10 and "$" not in alt for alt in alts)


def test_captions_have_distinct_titles_and_cover_the_thesis():
    names = {}
    for name in BOOK:
        for mark, text in captions(name):
            title = re.match(r"\*\*(.+?)\.\*\* \S", text)[1]
            assert title not in names
            names[title] = mark["name"]
    for number in THESIS_TABLES:
        assert names[f"Table {number}"] == f"table_{number.replace('.', '_')}"
    for number in THESIS_FIGURES:
        assert names[f"Figure {number}"] == f"fig_{number.replace('.', '_').lower()}"
