"""Training in several processes, as `torchrun` and `accelerate launch` start them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor


def rank() -> int:
    """This process's number. Only number 0 writes files."""
    return dist.get_rank() if _joined() else 0


@contextmanager
def launched_group(device: str) -> Iterator[str]:
    """Join the launcher's other processes, if there are any. Yields this one's device."""
    if int(os.environ.get("WORLD_SIZE", 1)) < 2 or _joined():
        yield device
        return
    on_gpus = device == "cuda" or (device == "auto" and torch.cuda.is_available())
    if on_gpus:
        torch.cuda.set_device(device := f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    dist.init_process_group("nccl" if on_gpus else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def average_(tensors: Sequence[Tensor]) -> None:
    """Replace each by its mean over the processes, in one exchange."""
    if _joined():
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        means = (flat / dist.get_world_size()).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view(tensor.shape))


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()
