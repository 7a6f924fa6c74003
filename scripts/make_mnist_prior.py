"""Make the bundled `mnist` prior from a file that holds MNIST's `train_images`.

OMP_NUM_THREADS=1 python scripts/make_mnist_prior.py mnist.npz src/diffatd/data/mnist.prior
"""

import sys

import numpy as np

import diffatd
from diffatd.bench.samples import enlarge

source, out = sys.argv[1:]
diffatd.fit_prior(enlarge(np.load(source)["train_images"]), kind="unet", steps=6000).save(out)
