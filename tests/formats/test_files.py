"""How any file is written and decoded."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from diffatd import FileError, Search, load_prior
from diffatd.base.files import write_atomically
from diffatd.base.text import read_text

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs permissions, links and signals")


@posix
def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real.name)
    Search(shape=(3, 3), budget=1).export(link, overwrite=True)
    assert link.is_symlink()
    assert (real.read_text()[:5], stat.S_IMODE(real.stat().st_mode)) == ("order", 0o600)


@posix
def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    synced = []

    def fsync(handle):
        synced.append((stat.S_ISDIR(os.fstat(handle).st_mode), (tmp_path / "a").exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    write_atomically(tmp_path / "a", b"1")
    assert synced == [(False, False), (True, True)]


@posix
def test_a_killed_writers_drafts_go_and_a_live_ones_stay(tmp_path):
    program = """
import os, pathlib, sys
from diffatd.base.files import create_atomically
with create_atomically(pathlib.Path(sys.argv[1])) as draft:
    draft.touch(), pathlib.Path(f"{draft}-journal").touch(), os.kill(os.getpid(), 9)
"""
    path = tmp_path / "a[1].atd"
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 2
    live = tmp_path / f".{path.name}.{os.getppid()}-0123abcd.part"
    live.touch()
    Search(shape=(3, 3), budget=1, path=path)
    assert set(tmp_path.iterdir()) == {path, live}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("rows", [0, 30_000])
def test_one_letter_at_the_end_decides_the_encoding(encoding, rows, tmp_path):
    text = "row,col,outcome,note\n" + "1,2,0.5,dry\n" * rows + "1,1,0.9,€x"
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a", 2**20) == text


def test_an_oversized_prior_is_not_told_to_split(tmp_path):
    with (tmp_path / "a.prior").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(FileError, match="1024 MB for such a file; check that it is"):
        load_prior(tmp_path / "a.prior")
