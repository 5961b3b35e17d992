"""What differs on Windows, imitated so that it can be tested anywhere."""

import errno
import io
import ntpath
import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest
from tiny import SAVE, kept_aside, put, redone, write_notebook

import bmacollin as bc
from bmacollin.cli import main
from bmacollin.compendium import terminal
from bmacollin.compendium.files import HOME
from bmacollin.compendium.layout import deliver

CARD = b"source,notebook,verdict\nthesis,01_a,exact\n"


def hold_open(monkeypatch, held):
    """Refuse to move or replace a file, as Windows does while Excel has it open."""
    replace = Path.replace

    def refusing(source, target):
        if held in (source, Path(target)):
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)


def test_a_result_that_excel_holds_stops_the_run_with_nothing_changed(
    tmp_path, capsys, monkeypatch
):
    write_notebook(tmp_path, "01_a", SAVE + "save('a.csv', b'new'); save('b.csv', b'new')")
    first = put(tmp_path / "a.csv", "my a")
    second = put(tmp_path / "b.csv", "my b")
    with monkeypatch.context() as patch:
        hold_open(patch, second)
        assert main(["reproduce", str(tmp_path)]) == 1
    assert "b.csv cannot be replaced. If it is open in Excel" in capsys.readouterr().err
    assert [first.read_text(), second.read_text()] == ["my a", "my b"]
    assert redone(tmp_path) == ["01_a"]
    assert kept_aside(tmp_path) == ["my a", "my b"]


def test_an_open_file_stops_a_delivery_only_if_it_would_change(tmp_path, monkeypatch):
    deliver({"a.txt": b"1", "b.csv": b"1"}, tmp_path, force=False)
    hold_open(monkeypatch, tmp_path / "b.csv")
    with pytest.raises(PermissionError, match="close it"):
        deliver({"a.txt": b"2", "b.csv": b"2"}, tmp_path, force=True)
    assert (tmp_path / "a.txt").read_text() == "1"
    deliver({"a.txt": b"2", "b.csv": b"1"}, tmp_path, force=False)
    assert (tmp_path / "a.txt").read_text() == "2"


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx", "data.sav"])
def test_reading_a_locked_file_says_to_close_it(name, tmp_path, monkeypatch):
    def locked(path, mode):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    path = put(tmp_path / name, "")
    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="open in Excel"):
        patch.setattr(Path, "open", locked)
        bc.read_table(path)


def test_lock_files_and_thumbnails_are_not_inputs(tmp_path):
    write_notebook(tmp_path, "01_a", "n = 1")
    redone(tmp_path)
    for name in ["~$mine.xlsx", ".~lock.mine.csv#", "Thumbs.db", "desktop.ini", ".DS_Store"]:
        put(tmp_path / "data/raw" / name, "")
    assert redone(tmp_path) == []
    put(tmp_path / "data/raw/mine.xlsx", "")
    assert redone(tmp_path) == ["01_a"]


def test_a_copy_on_another_drive_is_named_in_full(monkeypatch):
    monkeypatch.setattr(Path, "cwd", lambda: PureWindowsPath(r"C:\Users\me"))
    assert str(terminal.short(PureWindowsPath(r"D:\copy\a.csv"))) == r"D:\copy\a.csv"
    assert str(terminal.short(PureWindowsPath(r"c:\users\me\copy\a.csv"))) == r"copy\a.csv"


def test_a_run_survives_another_drive_and_a_scratch_folder_in_use(tmp_path, monkeypatch):
    def in_use(path, **options):
        raise PermissionError(errno.EACCES, "The file is being used by another process", path)

    write_notebook(tmp_path, "01_a", SAVE + f"save('data/tables/scorecard.csv', {CARD!r})")
    put(tmp_path / "data/tables/scorecard.csv", "my edits")
    monkeypatch.setattr(os.path, "relpath", lambda *paths: ntpath.relpath("D:/copy", "C:/"))
    monkeypatch.setattr(os, "rmdir", in_use)
    assert redone(tmp_path) == ["01_a"]
    assert kept_aside(tmp_path) == ["my edits"]


def test_reading_survives_a_temporary_file_that_cannot_be_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(os, "unlink", lambda path, **options: None)
    assert bc.read_table(HOME / "data/raw/hald.csv").shape == (13, 5)


QUOTED = {
    r"C:\Users\Zoë\data.csv": r"C:\Users\Zoë\data.csv",
    r"C:\My Documents\Ann's": '"C:\\My Documents\\Ann\'s"',
    "--na=-9.5": "--na=-9.5",
    "y ~ (a + b)^2": '"y ~ (a + b)^2"',
    ",": '","',
    "@a;b": '"@a;b"',
    "y ~ `Ann's age` + `Bo’s`": "'y ~ `Ann''s age` + `Bo’’s`'",
    "$HOME": "'$HOME'",
}


def test_advice_is_quoted_for_powershell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert terminal.command_line(list(QUOTED)) == " ".join(QUOTED.values())


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_powershell_reads_that_quoting_as_meant(tmp_path):
    echo = put(tmp_path / "echo.py", "import sys; print(ascii(sys.argv[1:]))")
    script = put(tmp_path / "run.ps1", f"& '{sys.executable}' '{echo}' {' '.join(QUOTED.values())}")
    printed = subprocess.check_output(["pwsh", "-NoProfile", script], text=True)
    assert printed.strip() == ascii(list(QUOTED))


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("hald", "y ~ .", {}),
        ("uscrime", "y ~ .", {"search": "mcmc"}),
        ("birthwt", "low ~ . - bwt", {}),
        ("warpbreaks", "breaks ~ wool * tension", {"family": "poisson"}),
    ],
)
def test_summaries_print_in_any_encoding(name, formula, options):
    fit = bc.fit(formula, bc.datasets.load(name), **options)
    console = io.TextIOWrapper(io.BytesIO(), "ascii")
    print(fit, fit.summary(), file=console)
    if name == "hald":
        print(bc.diagnose(fit), file=console)
    console.seek(0)
    assert "inclusion" in console.read()


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_command_prints_any_name_in_any_encoding(encoding, tmp_path):
    command = [sys.executable, "-m", "bmacollin", "new", str(tmp_path / "Łódź")]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert printed.startswith(b"Run it with: bmacollin reproduce ")
    assert (tmp_path / "Łódź/notebooks/01_primer.ipynb").exists()
