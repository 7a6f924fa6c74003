import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

import diffatd

httpx = pytest.importorskip("httpx")
pytest.importorskip("uvicorn")


@pytest.fixture
def serve(tmp_path):
    """Runs the real command on a free loopback port. Gives the address that it prints."""
    with ExitStack() as stack:

        def start(*words, **environment):
            command = [sys.executable, "-m", "diffatd", *map(str, words), "--port", "0"]
            options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
            child = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **options))
            stack.callback(child.kill)
            return child.stdout.readline().split()[-1]

        yield start


@pytest.fixture
def search(tmp_path):
    return diffatd.Search(shape=(24, 32), cell=2, budget=100, path=tmp_path / "run.atd")


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def client(url):
            base, token = url.split("?token=")
            headers = {"Authorization": f"Bearer {token}"}
            options = {"headers": headers, "timeout": 60, "trust_env": False}
            return stack.enter_context(httpx.Client(base_url=f"{base}api/", **options))

        yield client
