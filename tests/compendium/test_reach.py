"""Which code may read from outside its working copy."""

import pytest

from bmacollin.compendium import reach, shipped
from bmacollin.compendium.files import HOME

OUTSIDE = r"""
pd.read_csv("/srv/a.csv")
pd.read_csv('~/a.csv')
Path.home() / "a.csv"
open(r"C:\data\a.csv")
open(r"\\server\share\a.csv")
open("../../a.csv")
open("..\\..\\a.csv")
os.path.join("..", "..", "a.csv")
root() / "../a.csv"
root().parent
os.chdir(place)
pd.read_csv("https://example.org/a.csv")
os.environ["DATA"]
!cp a b
names = !ls
%run helper.py
%%bash
subprocess.run(command)
sys.path.append(place)
open("../runs/n50/data/tables/a.csv")
open("../.private/a.csv")
"""
INSIDE = r"""
pd.read_csv("../data/raw/a.csv")
bc.fit("y ~ a/b", data)
share = data["a"]/data["b"]
same = a != b
%matplotlib inline
%%time
# from https://example.org/a.csv
ax.set_xlabel(r"$\beta_1$")
"""


@pytest.mark.parametrize("line", OUTSIDE.strip().splitlines())
def test_a_way_out_is_found_and_quoted(line):
    assert line in reach.way_out(f"n = 1\n{line}")


@pytest.mark.parametrize("line", INSIDE.strip().splitlines())
def test_everyday_code_stays_inside(line):
    assert reach.way_out(line) is None


@pytest.mark.parametrize("path", sorted(HOME.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_small_edit_to_a_shipped_notebook_leaves_it_skippable(path):
    assert reach.way_out(reach.with_modules(shipped.code_of(path), HOME)) is None
