import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from diffatd import FileError, InputError, Scores, Search
from diffatd.models.diffusion.particles import Particles
from diffatd.policies import Auto, DiffATD
from diffatd.policies.registry import POLICIES
from diffatd.search import record
from diffatd.store import sqlite


@pytest.fixture
def path(tmp_path):
    """A search with two measurements and a pending cell. SQLite's addresses must quote its name."""
    path = tmp_path / "a b#%é.atd"
    search = Search(shape=(4, 4), budget=9, policy="raster", path=path)
    for outcome in (0.25, 0.5):
        search.tell(search.ask(), outcome=outcome, content=3)
    search.ask()
    return path


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def campaign(get, scene, scale):
    """Asks, batches and every kind of correction. Returns the scores behind each choice."""
    totals = []

    def measure(n):
        search = get()
        cells = search.ask_batch(n)
        totals.append(search.scores.total)
        for cell in cells:
            pixels = scene[cell.window]
            search.tell(cell, content=pixels, outcome=scale * (pixels > 128).mean())
        return cells[0]

    first = measure(1)
    measure(2)
    get().amend(first, outcome=0.3)
    measure(1)
    get().tell(first, outcome=0.4, content=scene[first.window], repeat=True)
    get().extend(4)
    get().exclude([(0, 0), (1, 1)])
    measure(2)
    get().undo()
    get().release(get().pending[0])
    for n in (1, 1, 1, 1):
        measure(n)
    return totals


@pytest.mark.parametrize("cache", [0, np.inf], ids=["cache", "log"])
@pytest.mark.parametrize("name", [*POLICIES, "particles", "counts", "large"])
def test_reopened_it_goes_on_as_if_it_had_never_stopped(
    name, cache, clouds, grey_prior, tmp_path, monkeypatch
):
    monkeypatch.setattr(record, "CACHE_SECONDS", cache)
    build = POLICIES.get(name, Auto)
    policy = build(steps=9, particles=3, alpha=2) if issubclass(build, DiffATD) else build()
    scene = clouds(1, *((140, 130) if name == "large" else (8, 10)))[0]
    settings = {
        "shape": scene.shape,
        "cell": 2,
        "budget": 6,
        "prior": grey_prior,
        "hint": scene[::-1],
        "policy": Auto(particles=2) if name == "particles" else policy,
        "outcomes": "count" if name == "counts" else "share",
    }
    scale, steady = 40 if name == "counts" else 1, Search(**settings)
    Search(**settings, path=tmp_path / "a.atd")
    reopened = campaign(lambda: Search.open(tmp_path / "a.atd"), scene, scale)
    assert np.array_equal(reopened, campaign(lambda: steady, scene, scale))
    assert Search.open(tmp_path / "a.atd").measurements == steady.measurements


def test_the_cache_spares_the_diffusion_and_may_be_damaged(grey_prior, tmp_path, monkeypatch):
    monkeypatch.setattr(record, "CACHE_SECONDS", 0)
    path, steps, step = tmp_path / "a.atd", [], Particles._step
    search = Search(shape=(4, 4), budget=5, prior=grey_prior, policy=DiffATD(steps=10), path=path)
    for _ in range(4):
        search.tell(search.ask(), outcome=1, content=99)
    monkeypatch.setattr(Particles, "_step", lambda self: steps.append(step(self)))
    damaged = shutil.copy(path, tmp_path / "b.atd")
    sql(damaged, "UPDATE parts SET data = substr(data, 1, 99) WHERE name = 'cache'")
    quick = Search.open(path).ask()
    assert len(steps) == 2
    assert Search.open(damaged).ask() == quick
    assert len(steps) == 12


def test_a_cell_takes_two_commits(path, monkeypatch):
    monkeypatch.setattr(record, "CACHE_SECONDS", 0)
    search = Search.open(path, policy="auto")
    search.tell(search.ask(), outcome=0)
    before = int.from_bytes(path.read_bytes()[24:28])  # SQLite's count of commits.
    search.tell(search.ask(), outcome=0)
    assert int.from_bytes(path.read_bytes()[24:28]) == before + 2


def test_a_pending_cell_survives_and_a_copy_is_the_whole_campaign(path, tmp_path):
    assert list(tmp_path.iterdir()) == [path]
    search = Search.open(shutil.move(path, tmp_path / "moved.atd"))
    assert (tuple(search.ask()), search.found, search.measurements[0].content) == ((0, 2), 0.75, 3)


def test_new_never_overwrites(path):
    before = path.read_bytes()
    with pytest.raises(FileError, match="already exists"):
        Search(shape=(4, 4), budget=9, path=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: sql(p, "PRAGMA user_version = 99"), "version 99.*upgrade"),
        (lambda p: sql(p, "PRAGMA application_id = 7"), "not a diffatd search"),
        (lambda p: p.write_text("row,col\n" * 99), "not a diffatd search"),
        (lambda p: p.write_bytes(b""), "not a diffatd search"),
        (lambda p: p.write_bytes(p.read_bytes()[:9000]), "damaged"),
        (lambda p: p.write_bytes(p.read_bytes().replace(b"0.25", b"0.75")), "damaged.*event 1"),
        (lambda p: p.write_bytes(p.read_bytes().replace(b"raster", b"random")), "damaged"),
        (lambda p: sql(p, "DELETE FROM events WHERE number = 1"), "events are missing"),
        (lambda p: sql(p, "DROP TABLE events"), "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_untouched(path, spoil, cause):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(FileError, match=cause):
        Search.open(path)
    assert path.read_bytes() == before


def test_any_flipped_byte_is_harmless_or_reported(path, rng):
    whole, expected = path.read_bytes(), Search.open(path).measurements
    for place in rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 300):
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :]
        )
        try:
            search = Search.open(path)
        except FileError:
            continue
        assert (search.measurements, len(search.pending)) == (expected, 1)


def test_a_locked_file_says_so_and_loses_nothing(path, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    search = Search.open(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert search.found == 0.75
        with pytest.raises(FileError, match="locked"):
            search.tell((0, 2), outcome=1)
    assert search.found == 0.75
    search.tell((0, 2), outcome=1)
    assert Search.open(path).found == 1.75


def test_a_read_only_file_says_so_and_can_be_read(path):
    # SQLite's own read-only mark, as permissions do not bind the superuser.
    whole = path.read_bytes()
    path.write_bytes(whole[:18] + b"\x03" + whole[19:])
    search = Search.open(path)
    with pytest.raises(FileError, match="read-only"):
        search.tell((0, 2), outcome=1)
    assert search.found == 0.75


def test_a_file_swapped_under_an_open_search_is_noticed(path, tmp_path):
    search, older = Search.open(path), path.read_bytes()
    search.tell((0, 2), outcome=1)
    path.write_bytes(older)
    with pytest.raises(FileError, match="replaced"):
        search.ask()


class Mine:
    def score(self, state, rng):
        return Scores(np.eye(4))


def test_a_users_policy_is_never_imported_by_the_file(tmp_path):
    Search(shape=(4, 4), budget=3, policy=Mine(), path=tmp_path / "a.atd")
    search = Search.open(tmp_path / "a.atd")
    search.tell((0, 1), outcome=1)
    with pytest.raises(InputError, match=r"Mine.*policy=\.\.\."):
        search.ask()
    cell = Search.open(tmp_path / "a.atd", policy=Mine()).ask()
    assert cell.row == cell.col
