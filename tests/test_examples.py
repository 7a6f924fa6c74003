"""The worked examples, run as a user would run them."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from diffatd import Search

ROOT = Path(__file__).parents[1]


def example(name, *args):
    return [sys.executable, str(ROOT / "examples" / f"{name}.py"), *args]


@pytest.fixture
def run_here(cli, tmp_path, monkeypatch):
    """As the survey's test does, but with no new process for each command."""
    shell = SimpleNamespace(diffatd=lambda line: cli(*shlex.split(line)))
    monkeypatch.setitem(sys.modules, "shell", shell)
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(example(name)[1], run_name="__main__")


def test_the_instrument_is_killed_halfway_and_finishes_the_same_search(tmp_path):
    command = example("instrument", "scan.atd")
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as child:
        for _ in range(50):
            child.stdout.readline()
        child.kill()
    assert 50 <= len(Search.open(tmp_path / "scan.atd").measurements) < 100
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run(example("instrument", "steady.atd"), cwd=tmp_path, check=True)
    killed, steady = (Search.open(tmp_path / name) for name in ("scan.atd", "steady.atd"))
    assert killed.done
    assert killed.measurements == steady.measurements


def test_the_command_line_search(run_here, tmp_path):
    run_here("command_line")
    assert len((tmp_path / "measurements.csv").read_text().splitlines()) == 1 + 12


def test_the_species_survey(tmp_path):
    subprocess.run(example("species_survey"), cwd=tmp_path, check=True)
    search = Search.open(tmp_path / "bees.atd")
    assert (len(search.measurements), len(search.pending)) == (7, 8)
    assert search.found > 7
    assert search.measurements[0].note == "schwül"
    assert (tmp_path / "tuesday.gpx").read_text().count("<wpt") == 8


def test_the_two_teams(run_here, tmp_path):
    run_here("two_teams")
    search = Search.open(tmp_path / "site.atd")
    assert search.done
    assert search.excluded[0, 8]
    assert search.excluded[11, 19]
    assert not any(search.excluded[tuple(m.cell)] for m in search.measurements)
    assert [m.team for m in search.measurements].count("west") == 12
    assert search.measurements[0].content.shape == (10, 10, 1)


def test_the_screen_finds_far_more_of_the_best_than_chance(run_here, tmp_path, capsys):
    run_here("screening")
    said = capsys.readouterr().out
    found, chance = re.search(r"Found (\d+) of the best 40; .* finds ([\d.]+)", said).groups()
    assert float(chance) == 1.9
    assert int(found) >= 30  # Sorting by the most telling column finds 23.
    search = Search.open(tmp_path / "screen.atd")
    assert search.done
    assert set(list(search.explain().layers)[:3]) == {"logp", "polar_area", "scaffold"}
