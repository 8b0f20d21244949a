"""The other workers of this run, if it has any. Every worker must make the same calls in the same order."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, distributed

from petri.errors import PetriError

_joined = False
"""A program may have a process group of its own, which is none of this module's business."""


class WorkerError(PetriError, RuntimeError):
    """Another worker of the run has failed or died."""


@contextlib.contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise WorkerError("a worker of the run has failed or died") from error


@contextlib.contextmanager
def joined(**options: Any) -> Iterator[None]:
    """Be one of a group of workers. The options are those of `init_process_group`."""
    global _joined
    with _talking():
        distributed.init_process_group(**options)
    _joined = True
    try:
        yield
    finally:
        _joined = False
        distributed.destroy_process_group()


def average(tensors: list[Tensor]) -> None:
    """Replace each by its mean over the workers, in one message."""
    if _joined:
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        with _talking():
            distributed.all_reduce(flat)
        means = flat.div_(distributed.get_world_size()).split([tensor.numel() for tensor in tensors])
        torch._foreach_copy_(tensors, [mean.view_as(tensor) for mean, tensor in zip(means, tensors, strict=True)])


def span(count: int) -> tuple[int, int]:
    """The least and the most that any worker has of some count."""
    bounds = torch.tensor([-count, count])
    if _joined:
        with _talking():
            distributed.all_reduce(bounds, distributed.ReduceOp.MAX)
    return -int(bounds[0]), int(bounds[1])


def are_present() -> bool:
    return _joined


def broadcast(message: Any = None) -> Any:
    """What worker 0 passes."""
    box = [message]
    with _talking():
        distributed.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]


def gather(message: Any) -> list[Any]:
    """What every worker passes, for worker 0. The others get nothing."""
    messages = [None] * distributed.get_world_size() * (distributed.get_rank() == 0)
    with _talking():
        distributed.gather_object(message, messages or None)
    return messages
