from importlib import resources

import numpy as np
import pytest
import safetensors.numpy

from diffatd import FileError, load_prior
from diffatd.models.priors import prior as module


def test_a_prior_survives_its_file(grey_prior, tmp_path):
    grey_prior.save(tmp_path / "a.prior")
    loaded = load_prior(tmp_path / "a.prior")
    assert (loaded.shape, loaded.dtype, loaded.scaling) == (
        (16, 16, 1),
        "uint8",
        grey_prior.scaling,
    )
    power = safetensors.numpy.load_file(tmp_path / "a.prior")["spectrum/power"]
    assert np.array_equal(power, grey_prior.parts["spectrum"].arrays["power"])
    assert np.array_equal(power, loaded.parts["spectrum"].arrays["power"])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-9], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: safetensors.numpy.save({"a": np.ones(2)}), "not written by diffatd"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b"uint8", b"uint9"), "checksum"),
    ],
)
def test_a_damaged_prior_is_refused(grey_prior, tmp_path, damage, cause):
    (tmp_path / "a.prior").write_bytes(damage(module.to_bytes(grey_prior)))
    with pytest.raises(FileError, match=f"a.prior.*{cause}"):
        load_prior(tmp_path / "a.prior")


def test_a_newer_format_is_refused(grey_prior, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT_VERSION", 99)
        grey_prior.save(tmp_path / "a.prior")
    with pytest.raises(FileError, match="upgrade"):
        load_prior(tmp_path / "a.prior")


def test_bundled_files_stay_under_6_mb():
    files = (resources.files("diffatd") / "data").iterdir()
    assert sum(len(file.read_bytes()) for file in files) < 6e6
