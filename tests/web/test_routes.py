import base64
import io
import math
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from PIL import Image

import diffatd
from diffatd.web import app, drawing, mending, writing
from diffatd.web.arguments import from_body
from diffatd.web.handles import Handles
from diffatd.web.retries import Retries


def file(data, name):
    return {"name": name, "data": base64.b64encode(data).decode()}


def test_a_search_through_the_routes_is_the_same_as_through_python(search, serve, connect, rng):
    api, twin = connect(serve("serve", "run.atd")), search.snapshot()
    for _ in range(4):
        (cell,) = api.post("ask").json()
        assert api.post("ask", json={"resume": True}).json() == [cell]
        assert (cell["row"], cell["col"]) == tuple(twin.ask())
        pixels = rng.integers(256, size=(2, 2), dtype=np.uint8)
        told = {"row": cell["row"], "col": cell["col"], "outcome": 0.5, "content": pixels.tolist()}
        assert api.post("tell", json=told).json()["pending"] == 0
        twin.tell(twin.ask(), outcome=0.5, content=pixels)
    assert search.measurements == twin.measurements
    why, best = twin.explain(), twin.ask()
    said = api.get("cell", params={"row": best.row, "col": best.col}).json()
    assert (said["rank"], said["free"], said["state"]) == (1, 188, "free")
    assert said["values"]["expected"]["value"] == pytest.approx(why.expected[tuple(best)])
    assert api.get("forecast").json()["unfound"] == pytest.approx(why.unfound)
    seen = np.asarray(
        Image.open(io.BytesIO(api.get("../page/picture", params={"layer": "revealed"}).content))
    )
    np.testing.assert_array_equal(seen[twin.measurements[-1].cell.window][..., 0], pixels)
    assert np.count_nonzero(seen[..., 3]) == 16
    past = api.get("../page/view", params={"at": 3}).json()
    assert (len(past["measured"]), len(past["pending"]), past["curve"]) == (1, 1, [0, 0.5])


def test_eight_clients_lose_nothing_and_never_share_a_cell(search, serve, connect):
    url = serve("serve", "run.atd")

    def work(number):
        api, cells = connect(url), []
        for _ in range(6):
            (cell,) = api.post("ask").json()
            cells.append((cell["row"], cell["col"]))
            told = {"row": cell["row"], "col": cell["col"], "outcome": number / 8}
            api.post("tell", json=told).raise_for_status()
            api.get("forecast").raise_for_status()
        return dict.fromkeys(cells, number / 8)

    with ThreadPoolExecutor(8) as pool:
        told = {cell: value for part in pool.map(work, range(8)) for cell, value in part.items()}
    assert len(told) == 48
    assert {tuple(m.cell): m.outcome for m in search.measurements} == told


def test_a_slow_ask_holds_up_neither_a_look_nor_a_record(search, tmp_path):
    thinking, finish = threading.Event(), threading.Event()

    class Slow:
        def score(self, state, rng):
            thinking.set()
            assert finish.wait(30)
            return diffatd.Scores(-np.arange(192.0).reshape(12, 16))

    handles = Handles(tmp_path / "run.atd")
    handles.slow = diffatd.Search.open(tmp_path / "run.atd", policy=Slow())
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(writing.ask, handles)
        assert thinking.wait(30)
        writing.tell(handles, row=0, col=0, outcome=1)
        assert drawing.view(handles)["curve"] == [0, 1]
        finish.set()
    assert (asked.result()[0]["row"], asked.result()[0]["col"]) == (0, 1)


def test_every_route_is_guarded(search, serve, connect):
    api = connect(url := serve("serve", "run.atd"))
    base, port = url.split("?")[0], api.base_url.port
    for path in [
        base,
        f"{base}static/main.js",
        *(f"{base}{home}/{route.__name__}" for home, _, routes in app.ROUTES for route in routes),
    ]:
        for method in ("GET", "POST"):
            for wrong in ("", "Bearer x", "Bearer é".encode()):
                assert (
                    api.request(method, path, headers={"Authorization": wrong}).status_code == 401
                )
    assert api.get(url, headers={"Authorization": ""}).status_code == 200
    assert api.get("status", headers={"Host": f"localhost:{port}"}).status_code == 200
    for host in (f"localhost.example:{port}", "localhost", f"localhost:{port + 1}"):
        assert api.get("status", headers={"Host": host}).status_code == 403
    for origin in ("null", f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}"):
        assert api.post("ask", headers={"Origin": origin}).status_code == 403
    assert {api.get(route.__name__).status_code for route in writing.ROUTES} == {405}
    assert api.get(f"{base}static/..%2Fapp.py").status_code == 404
    assert api.get("export", params={"format": "csv", "what": "../x"}).status_code == 400
    assert api.post("tell", content=(b" " * 2**20 for _ in range(33))).status_code == 413
    old = api.get(base, headers={"Authorization": "", "Accept": "text/html"})
    assert (old.status_code, "<h1>This address does not work" in old.text) == (401, True)
    for name in ("report", "forecast", "../page/view"):
        api.get(name).raise_for_status()
    assert not search.events


def test_onlookers_can_look_and_a_token_can_outlast_a_restart(search, serve, connect):
    url = serve("serve", "run.atd", "--read-only", DIFFATD_TOKEN="a-token-for-this-test")
    api = connect(url)
    assert url.endswith("=a-token-for-this-test")
    assert {api.post(route.__name__).status_code for route in writing.ROUTES} == {403}
    search.tell((1, 1), outcome=1)
    assert api.get("status").json()["found"] == 1


def test_bad_requests_are_named_and_change_nothing(search, serve, connect):
    api, cell = connect(serve("serve", "run.atd")), {"row": 1, "col": 1}
    for route, body, message in [
        ("tell", cell, "outcome is missing"),
        ("tell", cell | {"outcome": "1"}, "outcome must be a number"),
        ("tell", cell | {"outcome": 2}, "between 0 and 1"),
        ("tell", cell | {"outcome": 1, "path": "run.atd"}, "Unknown key 'path'"),
        ("tell", cell | {"outcome": 1, "content": [[1], [1, 2]]}, "rows of numbers"),
        ("tell", cell | {"outcome": 1, "image": {"name": "run.atd"}}, "base64"),
        ("tell", cell | {"outcome": 1, "image": file(b"?", "../a b.png")}, "read ../a b.png as"),
        ("sheet", {"file": file(b"row,col,outcome\n1,1,0\n1,99,0", "mon.csv")}, "mon.csv, row 3"),
        ("ask", {"n": True}, "whole number"),
        ("exclude", {"top": 0, "left": 0, "bottom": 99, "right": 0}, "not on the grid"),
        ("undo", [], "one JSON object"),
    ]:
        reply = api.post(route, json=body)
        assert reply.is_client_error
        assert message in reply.json()["error"]
    for body in (b"[" * 100_000, b'{"row": 1, "col": 1, "outcome": NaN}', b'{"note": "\\ud800"}'):
        assert api.post("tell", content=body).status_code == 400
    assert "only 0 events" in api.get("../page/view", params={"at": 1}).json()["error"]
    assert not search.events
    search.exclude(np.ones((12, 16), bool))
    assert api.post("ask").status_code == 409


def test_a_taken_port_is_named_and_another_host_gets_a_warning(search, cli, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "another --port" in cli("serve", tmp_path / "run.atd", "--port", port, fails=True)
    from diffatd.web import server

    class Outward(socket.socket):  # Says that it faces the network, and is never bound.
        def getsockname(self):
            return "192.0.2.1", 8765

    monkeypatch.setattr(socket, "create_server", lambda *_, **__: Outward())
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda *_: None)
    said = []
    server.serve(
        Handles(tmp_path / "run.atd"), host="lab", port=0, say=said.append, warn=said.append
    )
    assert "plain HTTP" in said[0]
    assert "http://lab:8765/?token=" in said[1]


def test_a_key_makes_one_change_of_many_tries_and_plain_calls_still_act_twice(
    search, serve, connect
):
    url = serve("serve", "run.atd")

    def ask(key, **body):
        return connect(url).post("ask", json=body, headers={"Idempotency-Key": key} if key else {})

    with ThreadPoolExecutor(4) as pool:
        replies = {reply.text for reply in pool.map(ask, "aaaa")}
    assert (len(replies), len(search.pending)) == (1, 1)
    assert "another request" in ask("a", n=2).json()["error"]
    assert ask("b", n=0).status_code == 400
    assert [ask(key).status_code for key in ("b", None, None)] == [200] * 3
    assert len(search.pending) == 4


def test_an_undo_takes_back_only_the_change_that_it_named_and_only_once(search, tmp_path):
    handles = Handles(tmp_path / "run.atd")
    search.tell((1, 1), outcome=1)
    offer = drawing.view(handles)["undo"]
    search.tell((2, 2), outcome=1)
    mending.undo(handles, event=offer["event"])
    with pytest.raises(diffatd.InputError, match="nothing was undone"):
        mending.undo(handles, event=offer["event"])
    assert [tuple(told.cell) for told in search.measurements] == [(2, 2)]


def test_a_redo_takes_no_cell_from_another_team(tmp_path):
    search = diffatd.Search(shape=(3, 3), budget=5, policy="raster", path=tmp_path / "a.atd")
    search.tell((0, 0), outcome=1)
    search.undo()
    search.ask(team="B")
    with pytest.raises(diffatd.InputError, match=r"take \(0, 0\) from B"):
        mending.redo(Handles(tmp_path / "a.atd"), event=0)


def test_every_kind_of_change_can_be_undone_and_redone_in_turn(tmp_path):
    settings = {"travel": 1, "n_targets": 1, "detection": 0.5}
    search = diffatd.Search(shape=(6, 6), budget=9, **settings, path=tmp_path / "a.atd")
    first, second, third = search.ask_batch(3, team="A")
    handles, seen = Handles(tmp_path / "a.atd"), []

    def state():
        return search.status(), search.measurements, search.pending, search.barriers.tolist()

    for change in (
        lambda: search.tell_many([{"cell": first, "outcome": 0, "content": [[7]]}]),
        lambda: search.tell(first, outcome=0, repeat=True),
        lambda: search.amend(first, detection=0.2, visit=1),
        lambda: search.release(second),
        lambda: search.exclude(third),
        lambda: search.set_barriers([second]),
        lambda: search.extend(2),
        lambda: search.set_travel(2, start={"A": first}),
        lambda: search.set_motion(diffatd.Motion((0, 1), 1)),
        lambda: search.advance(1),
        lambda: search.tell_track([(0.5, 0), (5.5, 6)], width=1, team="A"),
        lambda: search.add_clue((2, 2), factor=3),
        lambda: search.set_segments({"a": shapely.box(0, 0, 4, 4)}),
        lambda: search.ask_segment(team="A"),
        lambda: search.release_segment("a"),
        lambda: search.tell_segment("a"),
        lambda: search.set_layers({"a": np.eye(6)}),
    ):
        seen.append(state())
        change()
    seen.append(state())
    for act, states in ((mending.undo, seen[-2::-1]), (mending.redo, seen[1:])):
        for expected in states:
            act(handles, event=drawing.view(handles)[act.__name__]["event"])
            assert state() == expected
    assert drawing.view(handles)["redo"] is None


def test_the_reason_names_the_layer_the_find_and_the_cost(tmp_path, rng):
    wet = rng.random((12, 12))
    known = {"layers": {"wet": wet, "noise": rng.random((12, 12))}, "cost": 7}
    search = diffatd.Search(shape=(12, 12), budget=41, path=tmp_path / "a.atd", **known)
    for _ in range(40):
        search.tell(cell := search.ask(), outcome=wet[tuple(cell)] > 0.6)
    cell, handles = search.ask(), Handles(tmp_path / "a.atd")
    sentence = drawing.why(handles, index=cell.index)["sentence"]
    assert f"its wet ({wet[tuple(cell)]:.4g}) is promising" in sentence
    found = [told.cell for told in search.measurements if told.outcome]
    nearest = min(found, key=lambda one: math.dist(one, cell))
    assert re.search(rf"it is near (a find|finds) at {re.escape(str(nearest))}", sentence)
    assert sentence.endswith("it costs 7.")
    assert "noise" not in sentence


def test_a_key_outlasts_the_server(search, serve, connect):
    first, second = (
        connect(serve("serve", "run.atd")).post("ask", headers={"Idempotency-Key": "a"}).json()
        for _ in range(2)
    )
    assert (second, len(search.pending)) == (first, 1)


def test_a_key_is_stored_with_its_change_if_the_reply_is_lost(search, tmp_path):
    def ask_and_die():
        writing.ask(handles)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Retries(handles := Handles(tmp_path / "run.atd")).once("a", b"", ask_and_die)
    with pytest.raises(diffatd.InputError, match="was carried out"):
        Retries(handles := Handles(tmp_path / "run.atd")).once("a", b"", ask_and_die)
    assert len(search.pending) == 1


def test_a_selection_opens_only_what_was_closed_during_the_search(tmp_path):
    lake, wall = np.indices((6, 6))[0] == 0, np.indices((6, 6))[0] == 5
    search = diffatd.Search(
        shape=(6, 6), budget=5, exclude=lake, barriers=wall, path=tmp_path / "a.atd"
    )
    handles, whole = Handles(tmp_path / "a.atd"), {"top": 0, "left": 0, "bottom": 5, "right": 5}
    writing.exclude(handles, top=0, left=0, bottom=2, right=2)
    writing.barrier(handles, top=4, left=0, bottom=5, right=1)
    for opened in (6, 0):  # Nor does a second press open the lake.
        assert writing.include(handles, **whole)["message"].startswith(f"Opened {opened} cell")
        writing.barrier(handles, **whole, lift=True)
        assert np.array_equal([search.excluded, search.barriers], [lake, wall])


def test_the_goal_route_tells_a_missing_threshold_from_a_null(tmp_path):
    diffatd.Search(shape=(3, 3), budget=5, outcomes="value", threshold=2, path=tmp_path / "a.atd")
    handles = Handles(tmp_path / "a.atd")
    assert writing.goal(handles, **from_body(writing.goal, b'{"goal": "high"}'))["threshold"] == 2
    reply = writing.goal(handles, **from_body(writing.goal, b'{"threshold": null}'))
    assert (reply["threshold"], reply["message"]) == (None, "The threshold of 2 is removed.")
