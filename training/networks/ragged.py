"""Differentiable sums over ragged rows."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from petri.compiled.record import Array
from petri.core.ragged import starts_of


class Relation:
    """A sparse 0/1 matrix, given by the (row, column) of its ones in row order. Calling it multiplies by it.

    Pooling, broadcasting, gathering and passing messages are all this product. On a CPU, `embedding_bag` does
    it several times faster than `index_add`, and its gradient is the same product with the transpose.
    """

    def __init__(self, rows: Array, columns: Array, shape: tuple[int, int], device: torch.device) -> None:
        self._rows, self._columns, self._shape, self._device = rows, columns, shape, device
        self._indices = torch.as_tensor(columns, device=device)
        self._offsets = torch.as_tensor(starts_of(np.bincount(rows, minlength=shape[0])), device=device)

    @functools.cached_property
    def transposed(self) -> "Relation":
        order = np.argsort(self._columns, kind="stable")
        return Relation(self._columns[order], self._rows[order], (self._shape[1], self._shape[0]), self._device)

    def multiply(self, values: Tensor) -> Tensor:
        if not len(self._rows):
            return values.new_zeros(self._shape[0], values.shape[1])
        return embedding_bag(
            self._indices, values.detach().contiguous(), self._offsets, mode="sum", include_last_offset=True
        )

    def __call__(self, values: Tensor) -> Tensor:
        product: Tensor = _Product.apply(values, self) if values.requires_grad else self.multiply(values)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, relation: Relation) -> Tensor:
        context.relation = relation
        return relation.multiply(values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.relation.transposed.multiply(gradients[0]), None


def owners(counts: Array) -> Array:
    """For each entry of ragged rows, its row."""
    return np.repeat(np.arange(len(counts)), counts)


def row_sums(values: Tensor, rows: Tensor, count: int) -> Tensor:
    """Sum a vector's entries by their row."""
    return values.new_zeros(count).index_add(0, rows, values)


def log_softmax(logits: Tensor, rows: Tensor, count: int) -> Tensor:
    """Normalise a vector of logits within each row."""
    tops = logits.new_full((count,), -torch.inf).scatter_reduce_(0, rows, logits.detach(), "amax")
    shifted = logits - tops.index_select(0, rows)
    return shifted - row_sums(shifted.exp(), rows, count).log().index_select(0, rows)
