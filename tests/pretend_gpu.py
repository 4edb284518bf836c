"""A stand-in for CUDA that computes on the CPU, and refuses what a GPU would: mixing devices, and going to numpy.

It also refuses to draw random numbers, since a GPU's are not the CPU's, and it adds indexed rows in another order.
It shows that tensors are in the right place. It says nothing of a GPU's kernels, memory or speed.
"""

from contextlib import contextmanager
from unittest import mock

import torch
import transformers
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda", 0)
_MOVES = {"to", "cpu", "copy_", "__getitem__", "__setitem__", "index_put", "as_tensor", "tensor", "__deepcopy__"}


def on_gpu(value):
    return isinstance(value, torch.Tensor) and value.__dict__.get("on_gpu", False)


def _is_gpu(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


class _Mode(TorchFunctionMode):
    calls = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if function is torch.device:
            return function(*args, **kwargs)
        leaves = tree_leaves((args, kwargs))
        tensors = [one for one in leaves if isinstance(one, torch.Tensor)]
        there = any(map(on_gpu, tensors))
        if there and name == "__get__" and function.__self__.__name__ in ("device", "is_cpu"):
            return GPU if function.__self__.__name__ == "device" else False
        if there and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU goes to numpy")
        apart = [one for one in tensors if not on_gpu(one) and one.ndim]
        if there and apart and (name not in _MOVES or (name == "__getitem__" and not on_gpu(args[0]))):
            raise RuntimeError(f"{name} mixes devices")
        named = [
            one
            for one in leaves
            if isinstance(one, torch.device) or (isinstance(one, str) and one.startswith(("cpu", "cuda")))
        ]
        args, kwargs = tree_map(lambda one: torch.device("cpu") if _is_gpu(one) else one, (args, kwargs))
        if there and name == "index_add_":
            args = (*args[:2], args[2].flip(0), args[3].flip(args[1]))
        state = torch.get_rng_state()
        result = function(*args, **kwargs)
        if (there or any(map(_is_gpu, named))) and not state.equal(torch.get_rng_state()):
            raise RuntimeError(f"{name} draws on the GPU")
        if name in ("to", "cpu") or named:
            there = _is_gpu(named[0]) if named else name == "to" and on_gpu(tensors[-1])
            if tensors and result is tensors[0] and there != on_gpu(result):
                result = result.clone()
        elif name == "copy_":
            there = on_gpu(args[0])
        for one in tree_leaves(result) if there else ():
            if isinstance(one, torch.Tensor):
                one.on_gpu = True
        self.calls += there
        return result


def _move(module, device):
    for one in (*module.parameters(), *module.buffers()):
        one.on_gpu = _is_gpu(device)
    return module


def _loaded(cls, *args, load=transformers.PreTrainedModel.from_pretrained.__func__, **options):
    """transformers would move the weights in threads of its own, which the stand-in does not reach."""
    if not _is_gpu(options.get("device_map")):
        return load(cls, *args, **options)
    network, report = load(cls, *args, **options | {"device_map": None})
    return _move(network, GPU), report


@contextmanager
def pretend_gpu(free_bytes=1 << 34):
    with (
        mock.patch.object(torch.nn.Module, "to", _move),
        mock.patch.object(transformers.PreTrainedModel, "from_pretrained", classmethod(_loaded)),
        mock.patch.object(torch.nn.Parameter, "__new__", _parameter),
        mock.patch.multiple(
            torch.cuda,
            mem_get_info=lambda _: (free_bytes, free_bytes),
            memory_reserved=lambda _: 0,
            memory_allocated=lambda _: 0,
            is_current_stream_capturing=lambda: False,
        ),
        _Mode() as mode,
    ):
        yield
    assert mode.calls, "nothing ran on the GPU"


def _parameter(cls, data=None, requires_grad=True, new=torch.nn.Parameter.__new__):
    made = new(cls, data, requires_grad)
    made.on_gpu = on_gpu(data)
    return made
