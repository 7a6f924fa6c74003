"""A pool of items, dense or sparse."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from diffatd.base.errors import InputError
from diffatd.boed.tensors import tensor

MOST_DENSE = 2**25  # A sparse pool with more values stays sparse, as words' counts must.


class Items:
    def __init__(self, inputs: Any) -> None:
        if isinstance(inputs, Tensor) and inputs.layout != torch.strided:
            listed = inputs.cpu().to_sparse_coo().coalesce()
            at, values = listed.indices().numpy(), listed.values().numpy(force=True)
            inputs = (
                sparse.coo_array((values, tuple(at)), listed.shape)
                if len(at) == listed.ndim == 2
                else inputs.to_dense()
            )
        if sparse.issparse(inputs) and np.prod(inputs.shape, dtype=float) <= MOST_DENSE:
            inputs = inputs.toarray()
        self._sparse = sparse.issparse(inputs)
        if self._sparse:
            inputs = sparse.csr_array(inputs, copy=True)
            inputs.sum_duplicates()
            inputs.eliminate_zeros()
            tensor("inputs", inputs.data)
        self._values: Any = inputs if self._sparse else tensor("inputs", inputs)
        if not self._values.ndim or not len(self):
            raise InputError(
                "inputs must hold at least one item along its first axis; it is empty."
            )

    def __len__(self) -> int:
        return int(self._values.shape[0])

    def __getitem__(self, items: list[int]) -> "Items":
        some = Items.__new__(Items)
        some._sparse, some._values = self._sparse, self._values[items]
        return some

    def dense(self) -> Tensor:
        return torch.from_numpy(self._values.toarray()) if self._sparse else self._values

    def chunks(self, size: int) -> Iterator[Tensor]:
        for start in range(0, len(self), size):
            yield self[list(range(start, min(start + size, len(self))))].dense()

    def matrix(self) -> Any:
        """For scikit-learn, whose trees take only 32-bit indices."""
        if not self._sparse:
            return self._values.numpy(force=True)
        parts = (part.astype(np.int32) for part in (self._values.indices, self._values.indptr))
        return sparse.csr_array((self._values.data, *parts), self._values.shape)

    @cached_property
    def kinds(self) -> list[bytes]:
        """The same for items that are equal."""
        if self._sparse:
            ends = self._values.indptr[1:-1]
            parts = (np.split(part, ends) for part in (self._values.indices, self._values.data))
            rows = (at.tobytes() + values.tobytes() for at, values in zip(*parts, strict=True))
        else:
            rows = ((row.cpu().double() + 0).numpy(force=True).tobytes() for row in self._values)
        return [hashlib.blake2b(row, digest_size=16).digest() for row in rows]
