"""Make-believe GPUs, whose tensors live on the processor but refuse what a GPU's would."""

import threading
from collections import Counter
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

PRODUCTS = {"matmul", "__matmul__", "__rmatmul__", "bmm", "einsum"}


class OnGpu(Tensor):
    gpu: int

    @classmethod
    def of(cls, tensor, gpu):
        own = tensor if isinstance(tensor, cls) else tensor.as_subclass(cls)
        own.gpu = gpu
        return own

    @property
    def device(self):
        return torch.device("cuda", self.gpu)

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        with torch._C.DisableTorchFunctionSubclass():
            if name == "cpu":
                return args[0].clone()
            gpu = _common_gpu(name, args, kwargs)
            _check_product(name, args)
            return tree_map_only(Tensor, lambda own: cls.of(own, gpu), function(*args, **kwargs))


def _common_gpu(name, args, kwargs):
    """Indices, single numbers and the source of a copy may be on the processor."""
    operands = {"__getitem__": args[:1], "copy_": args[:1], "__setitem__": args[::2]}
    places = {
        getattr(own, "gpu", "cpu")
        for own in tree_leaves([operands.get(name, args), kwargs])
        if isinstance(own, OnGpu | np.ndarray) or (isinstance(own, Tensor) and own.ndim)
    }
    if len(places) > 1:
        raise RuntimeError(f"{name} got tensors on different devices: {places}")
    return places.pop()


def _check_product(name, args):
    if name == "_int_mm":
        left, right = args
        assert len(left) > 16 and right.shape[0] % 8 == right.shape[1] % 8 == 0
        assert left.is_contiguous() and right.T.is_contiguous()
    elif name in PRODUCTS:
        assert args[-1].is_floating_point(), "CUDA multiplies no other integers"
        assert torch.backends.cuda.matmul.fp32_precision in ("ieee", "none"), "TF32 is on"


class Gpus:
    """Stands in for `torch.cuda`, and counts the tasks that each GPU has had, and had at once."""

    def __init__(self, count, patch):
        self.count, self.tasks, self.most_at_once = count, Counter(), 0
        self._thread, self._busy, self._to = threading.local(), [], Tensor.to
        patch.setattr(Tensor, "to", lambda *arguments: self._moved(*arguments))
        answers = {"is_available": True, "device_count": count, "mem_get_info": (9, 10)}
        for name, answer in (answers | {"memory_reserved": 0, "memory_allocated": 0}).items():
            patch.setattr(torch.cuda, name, lambda answer=answer: answer)
        patch.setattr(torch.cuda, "device", self._chosen)

    @contextmanager
    def _chosen(self, index):
        self._thread.gpu = index
        self._busy.append(index)
        self.tasks[index] += 1
        self.most_at_once = max(self.most_at_once, self._busy.count(index))
        try:
            yield
        finally:
            self._busy.remove(index)
            del self._thread.gpu

    def _moved(self, tensor, place, *dtype):
        if not str(place).startswith("cuda"):
            return self._to(tensor, place, *dtype)
        assert torch.device(place).index in (None, self._thread.gpu), "not this task's GPU"
        return OnGpu.of(self._to(tensor, "cpu", *dtype).clone(), self._thread.gpu)
