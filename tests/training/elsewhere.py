"""A stand-in for a GPU. Its tensors compute on the CPU, but neither mix with the CPU's nor turn into NumPy arrays."""

import contextlib

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
aten = torch.ops.aten
MAY_MIX = {aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
"""CUDA too copies from the CPU, and takes indices from there."""


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        far = torch.Tensor._make_wrapper_subclass(cls, data.shape, device=DEVICE, **layout)
        far.near = data
        return far

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


def compute(operation, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    is_far = any(isinstance(tensor, Far) for tensor in tensors)
    if is_far and operation.overloadpacket not in MAY_MIX and any(type(it) is not Far and it.dim() for it in tensors):
        raise RuntimeError(f"{operation} got tensors on two devices")
    near_args, near_kwargs = tree_map_only(Far, lambda far: far.near, (args, kwargs))
    if kwargs.get("device") is not None:
        is_far, near_kwargs["device"] = kwargs["device"] == DEVICE, torch.device("cpu")
    result = operation(*near_args, **near_kwargs)
    if operation.overloadpacket is aten.copy_:
        return args[0]
    if not is_far:
        return result
    return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Far, result))


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return compute(operation, args, kwargs or {})


class _Conversions(TorchFunctionMode):
    """These never reach the dispatcher with their data."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.as_tensor, torch.tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        return args[0].cpu().tolist() if function is torch.Tensor.tolist else function(*args, **kwargs)


@contextlib.contextmanager
def elsewhere():
    with _Operations(), _Conversions():
        yield
