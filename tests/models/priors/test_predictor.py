import numpy as np
import pytest
import torch

from diffatd.models.priors.evidence import FEATURES
from diffatd.models.priors.predictor import Predictor, general_weights
from diffatd.nets.networks import load_network
from diffatd.training.network import Network


@pytest.mark.parametrize("shape", [(32, 32), (1, 1), (13, 37)])
def test_numpy_runs_the_network_that_torch_trained(shape, rng):
    features = rng.standard_normal((*shape, FEATURES), np.float32)
    trained = load_network(Network, general_weights(), torch.device("cpu"))
    expected = trained(torch.from_numpy(features)[None])[0].numpy()
    assert Predictor(general_weights())(features) == pytest.approx(expected, abs=1e-3)
