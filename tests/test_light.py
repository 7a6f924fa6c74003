"""What works, and what is said, without the extras `torch` and `routes`."""

import json
import subprocess
import sys

import numpy as np
import pytest

import diffatd

LAKE = """
wall = np.eye(20, k=8)
search = diffatd.Search(shape=(20, 20), budget=40, travel=1, barriers=wall, start=(19, 0))
search.tell(search.ask(), outcome=1)
search.ask_batch(6)
"""
NEEDS = {
    "search.ask_route(20)": "routes",
    "diffatd.fit_prior(np.zeros((2, 8, 8)))": "torch",
    "diffatd.Search(shape=(32, 32), budget=5, prior=mnist, policy='diffatd')": "torch",
    "diffatd.Search(shape=(32, 32), budget=5, prior=mnist, policy=Auto(particles=4))": "torch",
    "diffatd.Search(shape=(32, 32), budget=5, prior=mnist, policy='bald').ask()": "torch",
    "diffatd.Search(shape=(8, 8), budget=5, device='auto')": "torch",
    "diffatd.boed.load_design_policy": "torch",
}
PROGRAM = f"""
import json, sys
sys.modules.update(torch=None, zuko=None, numba=None)
import numpy as np
import diffatd
from diffatd import *
from diffatd.policies import Auto
{LAKE}
mnist, said = diffatd.load_prior("mnist"), dict()
diffatd.Search(shape=(32, 32), budget=5, prior=mnist).ask()
for line in {list(NEEDS)}:
    try:
        eval(line)
    except diffatd.DiffATDError as error:
        said[line] = str(error)
print(json.dumps([search.table("pending"), said]))
"""


def test_searches_run_the_same_and_the_rest_names_its_extra():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pending, said = json.loads(done.stdout)
    exec(LAKE, made := {"diffatd": diffatd, "np": np})
    assert pending == [pytest.approx(row) for row in made["search"].table("pending")]
    for line, extra in NEEDS.items():
        assert f'pip install "diffatd[{extra}]"' in said[line]
