import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import diffatd

SCRIPT = """
import torch
from diffatd.nets.group import launched_group, rank
from diffatd.nets.loop import Limit, Run, Trainer

with launched_group("cpu"):
    torch.manual_seed(0)
    net = torch.nn.Linear(1, 1, bias=False)
    trainer = Trainer(net, rate=0.1, decay=0, muon=False)
    run = Run(Limit(seconds=60, steps=300), 0, torch.device("cpu"))
    trainer.train(lambda step: (net.weight.sum() - 1 - 2 * rank()) ** 2, run, "")
    open(f"weight{rank()}", "w").write(str(net.weight.item()))
"""


def torchrun(folder, *words):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        place = ["--master-addr", "127.0.0.1", "--master-port", str(probe.getsockname()[1])]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *place]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(
        [*command, *words], cwd=folder, env=os.environ | loopback, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return done.stdout


def test_two_processes_minimise_the_mean_of_their_losses(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    torchrun(tmp_path, "script.py")
    first, second = (float((tmp_path / f"weight{n}").read_text()) for n in (0, 1))
    assert first == second == pytest.approx(2, abs=0.02)


def test_train_under_torchrun_stops_together_and_writes_once(tmp_path, clouds):
    np.save(tmp_path / "scenes.npy", clouds(20, 8, 8))
    words = ["train", "scenes.npy", "--kind", "unet", "--minutes", "0.05", "--out", "a.prior"]
    assert torchrun(tmp_path, "-m", "diffatd", *words).count("Wrote a.prior") == 1
    assert diffatd.load_prior(tmp_path / "a.prior").parts["unet"].settings["steps"] >= 1
