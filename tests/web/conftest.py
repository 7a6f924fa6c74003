import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

import diffatd

httpx = pytest.importorskip("httpx")
pytest.importorskip("uvicorn")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def page():
    sync_api = pytest.importorskip("playwright.sync_api")
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        (pytest.fail if os.environ.get("DIFFATD_BROWSER") else pytest.skip)(
            "needs Chromium on the PATH"
        )
    sync_api.expect.set_options(timeout=20_000)
    with sync_api.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser, args=QUIET).new_page(has_touch=True)
        page.errors = []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: page.errors.append(dialog.message))
        yield page
        assert not page.errors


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
