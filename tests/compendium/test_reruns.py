"""A stale result is never called current, and an edit is never lost."""

import io
import json
import shutil
import subprocess
import zipfile

import pytest
from tiny import SAVE, kept_aside, put, redone, write_notebook

from bmacollin.cli import main
from bmacollin.compendium import runner, shipped, stamps
from bmacollin.compendium.files import HOME, STAGE
from bmacollin.compendium.layout import deliver

COPY = SAVE + "save('data/tables/a.csv', open('../data/raw/in.csv', 'rb').read())"


@pytest.fixture
def no_kernel(monkeypatch):
    """Run the cells in this process, where the subject is which notebooks run."""

    def execute(source, parameters, cwd, scratch):
        with monkeypatch.context() as patch:
            patch.chdir(cwd)
            patch.setenv(STAGE, str(scratch / "stage"))
            exec(shipped.code_of(source), {})
        return source.read_bytes()

    monkeypatch.setattr(runner, "execute", execute)


@pytest.fixture
def clone(tmp_path, monkeypatch, no_kernel):
    """A fresh copy of a tiny compendium, whose figure came from a machine with other pixels."""
    folder = tmp_path / "clone"
    write_notebook(folder, "01_a", "n = 1", COPY, "save('figures/a.png', b'our pixels')")
    put(folder / "data/raw/in.csv", "one\n")
    put(folder / "data/tables/a.csv", "one\n")
    put(folder / "figures/a.png", "their pixels")
    monkeypatch.setattr(shipped, "HASHES", tmp_path / "hashes.json")
    shipped.add(folder, shipped.HASHES)
    return folder


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_first_run_leaves_no_litter_and_a_second_does_nothing(clone, ending):
    put(clone / "data/tables/a.csv", f"one{ending}")
    assert redone(clone) == ["01_a"]
    assert (clone / "figures/a.png").read_text() == "our pixels"
    put(clone / "README.md", "not an input")
    assert redone(clone) == []
    assert redone(clone, "--force") == ["01_a"]
    assert kept_aside(clone) == []


@pytest.mark.parametrize("name", ["data/tables/a.csv", "figures/a.png"])
def test_edited_results_are_kept_aside_from_the_first_run_on(clone, name):
    put(clone / name, "first edit")
    redone(clone)
    (kept,) = clone.rglob("*.edited-*")
    kept.write_text("edited further")
    put(clone / name, "first edit")
    shutil.rmtree(clone / "data/derived")
    redone(clone, "--force")
    assert kept_aside(clone) == ["edited further", "first edit"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data/raw/in.csv", "two"),
        ("data/raw/more/added.csv", "new"),
        ("notebooks/helper.py", "x = 1"),
        ("data/tables/numbers/00_earlier.json", "{}"),
        ("data/derived/01_a.json", ""),
        ("data/derived/01_a.json", "[]"),
    ],
)
def test_a_changed_added_or_deleted_file_causes_one_rerun(clone, name, text):
    redone(clone)
    put(clone / name, text)
    assert [redone(clone), redone(clone)] == [["01_a"], []]
    (clone / ("figures/a.png" if name == "data/raw/in.csv" else name)).unlink()
    assert [redone(clone), redone(clone)] == [["01_a"], []]
    assert kept_aside(clone) == []


@pytest.mark.parametrize("name", ["../my.csv", "../../outside.csv", "../data/tables/b.csv"])
@pytest.mark.parametrize("notebook", ["01_a", "13_mine"])
def test_the_users_code_sees_every_change(clone, notebook, name):
    write_notebook(clone, notebook, SAVE + f"save('mine.txt', open({name!r}, 'rb').read())")
    for text in ("one", "two"):
        put(clone / "notebooks" / name, text)
        redone(clone)
        assert (clone / "mine.txt").read_text() == text


def test_the_users_notebooks_are_skipped_until_a_file_of_the_copy_changes(clone):
    write_notebook(clone, "00_first", SAVE + "save('first.txt', b'1')")
    write_notebook(clone, "13_mine", SAVE + "save('mine.txt', b'1')")
    assert [redone(clone), redone(clone)] == [["00_first", "01_a", "13_mine"], []]
    unwatched = ".git/a env/pyvenv.cfg env/lib/a notebooks/__pycache__/a runs/a html/a a.edited-1"
    for name in unwatched.split():
        put(clone / name, "1")
    assert redone(clone) == []
    path = put(clone / "survey/a.csv", "1")
    assert [redone(clone), redone(clone)] == [["00_first", "13_mine"], []]
    path.unlink()
    assert redone(clone) == ["00_first", "13_mine"]
    write_notebook(clone, "13_mine", SAVE + "save('mine.txt', b'2')")
    assert redone(clone) == ["13_mine"]
    write_notebook(clone, "00_first", SAVE + "save('first.txt', b'2')")
    assert redone(clone) == ["00_first", "13_mine"]


@pytest.mark.parametrize("large", [0, stamps.LARGE])
def test_links_are_followed_even_in_a_circle(clone, monkeypatch, large):
    monkeypatch.setattr(stamps, "LARGE", large)
    path = put(clone.parent / "survey/a.csv", "1")
    (clone / "survey").symlink_to(path.parent)
    (path.parent / "back").symlink_to(clone)
    (clone / "broken").symlink_to("nowhere")
    write_notebook(clone, "13_mine", "n = 1")
    assert [redone(clone, "--only", "13"), redone(clone, "--only", "13")] == [["13_mine"], []]
    put(path, "22")
    assert redone(clone, "--only", "13") == ["13_mine"]


@pytest.mark.parametrize("out", ["../out", "runs/mine", "results"])
def test_the_users_notebook_watches_the_out_folder_too(clone, out):
    write_notebook(clone, "13_mine", "n = 1")
    flags = ["--out", clone / out]
    assert [redone(clone, *flags), redone(clone, *flags)] == [["01_a", "13_mine"], []]
    put(clone / out / "my.csv", "1")
    assert redone(clone, *flags) == ["13_mine"]


def test_a_later_notebooks_result_counts_if_the_code_names_it(clone):
    code = SAVE + "save('mine.txt', open('../data/tables/a.csv', 'rb').read())"
    write_notebook(clone, "00_first", code)
    put(clone / "data/raw/in.csv", "two")
    redone(clone)
    assert [redone(clone), redone(clone)] == [["00_first"], []]
    assert (clone / "mine.txt").read_text() == "two"


def test_a_file_that_the_notebook_writes_itself_is_not_a_change(clone):
    write_notebook(clone, "13_mine", "import numpy as np; np.savetxt(f'../my{1}.txt', [1])")
    assert [redone(clone), redone(clone)] == [["01_a", "13_mine"], []]
    (clone / "my1.txt").unlink()
    assert [redone(clone), redone(clone)] == [["13_mine"], []]


def test_a_module_that_may_reach_outside_reruns_its_importers_and_is_quoted(clone, capsys):
    put(clone / "notebooks/outer.py", "import inner")
    put(clone / "notebooks/inner/paths.py", "DATA = '/srv/data.csv'")
    write_notebook(clone, "13_mine", "if False: import outer")
    write_notebook(clone, "14_other", "n = 1")
    assert main(["reproduce", str(clone)]) == 0
    assert "`DATA = '/srv/data.csv'` may use an absolute path" in capsys.readouterr().out
    assert redone(clone) == ["13_mine"]


@pytest.mark.parametrize("undone", [False, True])
def test_an_input_edited_during_a_run_causes_a_rerun(clone, monkeypatch, undone):
    execute = runner.execute

    def disturbed(*arguments):
        put(clone / "data/raw/in.csv", "two\n")
        executed = execute(*arguments)
        put(clone / "data/raw/in.csv", "one\n" if undone else "three\n")
        return executed

    monkeypatch.setattr(runner, "execute", disturbed)
    redone(clone)
    monkeypatch.setattr(runner, "execute", execute)
    assert redone(clone) == ["01_a"]
    assert (clone / "data/tables/a.csv").read_text() == ("one\n" if undone else "three\n")


def test_a_run_into_another_folder_follows_the_data_and_protects_edits(clone, tmp_path):
    out = tmp_path / "out"
    extra = put(clone / "data/raw/extra.csv", "1")
    assert [redone(clone, "--out", out), redone(clone, "--out", out)] == [["01_a"], []]
    put(clone / "data/raw/in.csv", "two")
    extra.unlink()
    redone(clone, "--out", out)
    assert (out / "data/tables/a.csv").read_text() == "two"
    assert not (out / "data/raw/extra.csv").exists()
    copy = put(out / "data/raw/in.csv", "my edits")
    assert main(["reproduce", str(clone), "--out", str(out)]) == 1
    assert copy.read_text() == "my edits"
    redone(clone, "--out", out, "--force")
    assert copy.read_text() == "two"


def test_running_an_edited_notebook_does_not_make_it_ours(tmp_path, no_kernel):
    assert main(["new", str(tmp_path)]) == 0
    mine = write_notebook(tmp_path, "01_primer", "mine = 1")
    redone(tmp_path, "--only", "01")
    assert main(["new", str(tmp_path)]) == 1
    assert "mine = 1" in mine.read_text()


def test_a_users_original_is_not_claimed_by_delivering_the_same_bytes(tmp_path):
    put(tmp_path / "data.csv", "original")
    deliver({"data.csv": b"original"}, tmp_path, False)
    with pytest.raises(FileExistsError):
        deliver({"data.csv": b"another file"}, tmp_path, False)


@pytest.mark.skipif(not (HOME / ".git").exists(), reason="needs a clone")
def test_the_committed_hashes_cover_the_committed_files(tmp_path):
    # The last commit is checked, since a run on this machine may have redrawn the figures.
    command = ["git", "-C", str(HOME), "archive", "--format=zip", "HEAD"]
    zipfile.ZipFile(io.BytesIO(subprocess.check_output(command))).extractall(tmp_path)
    hashes = tmp_path / "data/hashes.json"
    committed = json.loads(hashes.read_bytes())
    shipped.add(tmp_path, hashes)
    needed = json.loads(hashes.read_bytes())
    unlisted = [name for name in needed if needed[name] != committed.get(name)]
    assert unlisted == [], "Run `make hashes`, and commit data/hashes.json"


def test_a_changed_setting_causes_one_rerun(clone, tmp_path):
    for text in ("n: 50", "n: 60"):
        flags = ["--params", put(tmp_path / "my.yml", text)]
        assert [redone(clone, *flags), redone(clone, *flags)] == [["01_a"], []]
