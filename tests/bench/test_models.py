"""The baselines that use pretrained models. A stand-in server plays the endpoint."""

import base64
import io
import json
import re
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import diffatd
from diffatd.bench import chat
from diffatd.bench.cases import Case
from diffatd.bench.fullseg import FullSeg, object_weights
from diffatd.bench.task import Task, perform
from diffatd.bench.vision import Vision
from diffatd.search.simulation import evaluate

transformers = pytest.importorskip("transformers")
SCENE = np.arange(64, dtype=np.uint8).reshape(8, 8, 1)
CASE = Case(SCENE, SCENE[..., 0] >= 48, diffatd.Grid((8, 8, 1), 2), np.zeros((4, 4), bool), None)


@pytest.fixture
def endpoint(monkeypatch):
    """Gives its `replies` in turn: text, a status, a silence or bytes, perhaps with headers."""
    monkeypatch.setattr("diffatd.bench.chat.FIRST_PAUSE", 0)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, self.headers["Authorization"], body))
            reply = server.replies.pop(0)
            reply, headers = reply if isinstance(reply, tuple) else (reply, {})
            if isinstance(reply, float):
                return time.sleep(reply)
            self.send_response(reply if isinstance(reply, int) else 200)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            if not isinstance(reply, bytes):
                reply = json.dumps({"choices": [{"message": {"content": reply}}]}).encode()
            self.wfile.write(reply)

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


def test_a_gateways_faults_are_retried(endpoint):
    overloaded = json.dumps({"error": {"message": "Overloaded"}}).encode()
    midway = json.dumps(
        {"choices": [{"error": {"code": 502}, "message": {"content": ""}}]}
    ).encode()
    garbled = b"not gzip", {"Content-Encoding": "gzip"}
    row, asked = endpoint([524, 529, overloaded, midway, garbled, "(3, 0)"], 1, "retries=5")
    assert (row["success_rate"], row["unusable"], len(asked)) == (1, 0, 6)
    assert "DiffATDError" in endpoint([garbled], 1, "retries=0")[0]["error"]
    refusal = json.dumps({"error": {"code": 402, "message": "No credit"}}).encode()
    assert re.search("402.*No credit.*try 1", endpoint([refusal], 1)[0]["error"])


def test_it_waits_as_long_as_the_server_asks(endpoint, monkeypatch):
    pauses, now = [], 1_800_000_000
    monkeypatch.setattr(chat, "time", SimpleNamespace(sleep=pauses.append, time=lambda: now))
    waits = "60", "20.5", formatdate(now + 90, usegmt=True), "soon", "nan", "-3"
    endpoint([*((429, {"Retry-After": wait}) for wait in waits), "(3, 0)"], 1, "retries=6")
    assert pauses == [60, 20.5, 90, 0, 0, 0]
    assert "wait of 86400 s" in endpoint([(429, {"Retry-After": "86400"})], 1)[0]["error"]


@pytest.mark.parametrize(
    ("reply", "unusable"),
    [
        ("<think>Not (0, 0).\nPerhaps (1, 1)?</think> (3, 0)", 0),
        ("Not (0, 0).</think> (3, 0)", 0),
        ([{"type": "thinking", "thinking": "(0, 0)"}, {"type": "text", "text": "(3, 0)"}], 0),
        ("<think>Perhaps (3, 0), or", 1),
    ],
)
def test_thinking_is_not_the_answer(endpoint, reply, unusable):
    row, _ = endpoint([reply], 1)
    assert row["unusable"] == unusable
    assert unusable or row["success_rate"] == 1


def test_a_local_model_says_its_likeliest_token_that_keeps_to_the_choices():
    torch.manual_seed(0)
    sizes = {"vocab_size": 12, "n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 1.0}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    net, prompt = transformers.GPT2LMHeadModel(config).eval(), torch.tensor([[1, 2, 3]])
    spellings = [[row, col, 11] for row in range(1, 9) for col in range(1, 9) if (row + col) % 3]

    said, left = [], list(spellings)
    for _ in range(6):
        fitting = left
        for place in range(3):
            logits = net(torch.tensor([[1, 2, 3, *said]])).logits[0, -1].tolist()
            said.append(max((spelling[place] for spelling in fitting), key=logits.__getitem__))
            fitting = [spelling for spelling in fitting if spelling[place] == said[-1]]
        left.remove(said[-3:])
    chosen = chat.choose(net, {"input_ids": prompt}, spellings, 6)
    assert [token for n in chosen for token in spellings[n]] == said
    assert sorted(chat.choose(net, {"input_ids": prompt}, [[1, 11], [1, 2, 11]], 5)) == [0, 1]


def test_a_search_file_cannot_name_a_server(tmp_path):
    policy = Vision(url="http://127.0.0.1:9/v1")
    diffatd.Search(shape=(8, 8), budget=2, policy=policy, path=tmp_path / "a.atd")
    with pytest.raises(diffatd.InputError, match="not built in"):
        diffatd.Search.open(tmp_path / "a.atd").ask()


def test_a_local_model_answers(hub):
    row = perform(Task(CASE, 0, "vlm(cells=2)", 4, 0, None, None, "cpu"))
    assert row.get("error") is None
    assert row["unusable"] == 0


def test_an_object_is_ranked_above_the_ground_that_sam_is_surer_of():
    masks = torch.full((1, 3, 16, 16), -9.0)
    masks[0, 0, 6:, :6] = 9  # A field that runs out of the frame.
    masks[0, 1, 2:5, 8:12] = 9  # An object.
    masks[0, 2, 8:14, 8:14] = 0.5  # A region with no clear outline.
    weights = object_weights(masks, torch.tensor([[1.0, 0.8, 1.0]]))
    assert weights[0].tolist() == pytest.approx([(1 - 16 / 64) ** 8, 0.8, 0])


def test_sam_finds_a_plain_object_wherever_it_lies(hub):
    down, across = np.ogrid[:64, :96]
    target = np.hypot(down - 20, across - 70) < 13
    scene = np.where(target[..., None], [200, 40, 40], [90, 140, 90]).astype(np.uint8)
    for prompt in ("grid", "click"):
        search = diffatd.Search(shape=scene.shape, cell=4, budget=30)
        FullSeg(prompt=prompt).take(search, scene, target, "cpu")
        assert evaluate(search, target).success_rate > 0.9
