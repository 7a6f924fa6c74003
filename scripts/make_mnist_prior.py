"""Make the bundled `mnist` prior from a file that holds MNIST's `train_images`.

OMP_NUM_THREADS=1 python scripts/make_mnist_prior.py mnist.npz src/diffatd/data/mnist.prior
"""

import sys
from dataclasses import replace

import numpy as np

import diffatd
from diffatd.samples import enlarge

source, out = sys.argv[1:]
digits = enlarge(np.load(source)["train_images"])
unet = diffatd.fit_prior(digits, kind="unet", steps=6000)
auto = diffatd.fit_prior(digits, kind="auto", minutes=5)
replace(unet, parts=unet.parts | auto.parts).save(out)
