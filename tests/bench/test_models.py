"""The baselines that use pretrained models. A stand-in server plays the endpoint."""

import base64
import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

import diffatd
from diffatd.bench.fullseg import FullSeg
from diffatd.bench.suite import Case
from diffatd.bench.task import Task, perform
from diffatd.bench.vision import Vision
from diffatd.episode import judge

transformers = pytest.importorskip("transformers")
SCENE = np.arange(64, dtype=np.uint8).reshape(8, 8, 1)
CASE = Case(SCENE, SCENE[..., 0] >= 48, diffatd.Grid((8, 8, 1), 2), np.zeros((4, 4), bool), None)


@pytest.fixture
def endpoint(monkeypatch):
    """Gives its `replies` in turn: text, a status, seconds of silence, or raw bytes."""
    monkeypatch.setattr("diffatd.bench.chat.FIRST_PAUSE", 0)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, self.headers["Authorization"], body))
            reply = server.replies.pop(0)
            if isinstance(reply, float):
                return time.sleep(reply)
            self.send_response(reply if isinstance(reply, int) else 200)
            self.end_headers()
            answer = json.dumps({"choices": [{"message": {"content": reply}}]}).encode()
            self.wfile.write(reply if isinstance(reply, bytes) else answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def run(replies, budget, options=""):
            server.replies = replies
            method = f"vlm(model='m', url='{url}', {options})"
            return perform(Task(CASE, 0, method, budget, 0, None, None, "cpu")), server.asked

        yield run
        server.shutdown()


def test_the_model_sees_only_what_is_measured_and_its_choices_are_followed(endpoint):
    row, asked = endpoint(
        ["Try (3, 0).", '[{"row": 3, "col": 1}, {"row": 3, "col": 2}]'], 3, "cells=2"
    )
    assert (row["success_rate"], row["unusable"]) == (1, 0)
    path, key, body = asked[1]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer test-key", "m")
    text, image = body["messages"][0]["content"]
    assert "with target: (3, 0)" in text["text"]
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(image["image_url"]["url"][22:]))))
    assert picture[400, 20].tolist() == [48] * 3
    assert (picture[:380] == 128).all()


def test_unusable_replies_are_counted(endpoint):
    row, _ = endpoint(["(3, 0)", "(3, 0)", "(9, 9)", "No idea.", b"<html>", None], 6)
    assert row["unusable"] == 5


def test_passing_faults_are_retried_and_others_fail_the_search(endpoint):
    row, asked = endpoint([429, 503, 2.0, "(3, 0)"], 1, "timeout=1")
    assert (row["success_rate"], len(asked)) == (1, 4)
    assert "status 401" in endpoint([401], 1)[0]["error"]
    assert "on try 2" in endpoint([500, 500], 1, "retries=1")[0]["error"]


def test_a_search_file_cannot_name_a_server(tmp_path):
    policy = Vision(url="http://127.0.0.1:9/v1")
    diffatd.Search(shape=(8, 8), budget=2, policy=policy, path=tmp_path / "a.atd")
    with pytest.raises(diffatd.InputError, match="not built in"):
        diffatd.Search.open(tmp_path / "a.atd").ask()


def test_a_local_model_answers(hub):
    row = perform(Task(CASE, 0, "vlm", 1, 0, None, None, "cpu"))
    assert row.get("error") is None
    assert row["unusable"] in (0, 1)


def test_sam_finds_a_plain_object_wherever_it_lies(hub):
    down, across = np.ogrid[:64, :96]
    target = np.hypot(down - 20, across - 70) < 13
    scene = np.where(target[..., None], [200, 40, 40], [90, 140, 90]).astype(np.uint8)
    for prompt in ("grid", "click"):
        search = diffatd.Search(shape=scene.shape, cell=4, budget=30)
        FullSeg(prompt=prompt).take(search, scene, target, "cpu")
        assert judge(search, target).success_rate > 0.9
