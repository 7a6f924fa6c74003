"""Make the bundled general predictor. It sees only scenes that the project draws.

OMP_NUM_THREADS=1 python scripts/make_predictor.py src/diffatd/data/predictor.safetensors
"""

import sys
from pathlib import Path

import torch

from diffatd.base.files import write_atomically
from diffatd.base.packing import pack
from diffatd.base.steps import Progress
from diffatd.nets.loop import Limit, Run
from diffatd.training.examples import drawn
from diffatd.training.predictor import train_predictor

STEPS = 14_000


def report(progress: Progress) -> None:
    if progress.step % 500 == 0:
        print(f"step {progress.step} of {STEPS}, loss {progress.loss:.4f}", flush=True)


out = Path(sys.argv[1])
checkpoint = out.with_suffix(".checkpoint")
run = Run(Limit(steps=STEPS), 0, torch.device("cpu"), checkpoint, report)
weights = train_predictor(drawn, run, start=None, identity="drawn")
write_atomically(out, pack({"steps": STEPS}, weights), replaces=True)
checkpoint.unlink()
