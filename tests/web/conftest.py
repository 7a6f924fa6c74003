import multiprocessing
import os
import socket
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
    "--disable-gpu",
]
# Servers are forked, where they can be, from a process that has made these slow imports.
PROCESSES = multiprocessing.get_context("forkserver" if hasattr(os, "fork") else "spawn")
PROCESSES.set_forkserver_preload(
    ["diffatd.cli", "diffatd.policies.rule", "diffatd.views.report", "diffatd.web.server"]
)
COMMAND = """
import os, sys
from diffatd.cli import main
os.chdir(folder)
os.environ.update(environment)
sys.stdout = said.makefile("w")
main(words)
"""


@pytest.fixture(scope="package")
def browser(browser_program):
    """Playwright holds an event loop while it runs, so it cannot stay for the whole session."""
    from playwright import sync_api

    sync_api.expect.set_options(timeout=20_000)
    with sync_api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=browser_program, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context(has_touch=True) as context:
        page = context.new_page()
        page.errors = []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: page.errors.append(dialog.message))
        yield page
        assert not page.errors


@pytest.fixture
def serve(tmp_path):
    """Runs the command in a process, on a free loopback port. Gives the address that it prints."""
    with ExitStack() as stack:

        def start(*words, **environment):
            heard, said = map(stack.enter_context, socket.socketpair())
            given = {"folder": tmp_path, "environment": environment, "said": said}
            given["words"] = [*map(str, words), "--port", "0"]
            (child := PROCESSES.Process(target=exec, args=(COMMAND, given))).start()
            stack.callback(child.join)
            stack.callback(child.kill)
            said.close()
            return stack.enter_context(heard.makefile()).readline().split()[-1]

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
