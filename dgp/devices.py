"""Where arrays live: in NumPy, or in PyTorch on a GPU.

Solvers use only what both libraries spell alike, so they are written once.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from dgp.io.shortages import OutOfMemory

from .errors import InputError, import_extra, unknown

# "torch" is PyTorch on the processor: it runs the device code where there is no GPU.
TORCH_NAMES = {"cuda": "cuda", "torch": "cpu"}


@dataclass(frozen=True)
class Device:
    """Where a solver's arrays are: "cpu" for NumPy, "cuda" or "torch" for PyTorch."""

    name: str = "cpu"

    def __post_init__(self) -> None:
        if self.name not in ("cpu", *TORCH_NAMES):
            raise unknown("device", self.name, ["cpu", "cuda"])

    @property
    def is_numpy(self) -> bool:
        return self.name == "cpu"

    @property
    def namespace(self) -> ModuleType:
        return np if self.is_numpy else import_extra("torch", "torch", f"The device {self.name}")

    def check(self) -> None:
        """Raise, with the remedy, if this process cannot use the device."""
        library = self.namespace
        if self.name == "cuda" and not library.cuda.is_available():
            raise InputError(
                "PyTorch finds no GPU. Check that `nvidia-smi` lists one and that PyTorch is a "
                "CUDA build, or leave out --device."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """All work on a device happens inside this.

        The thread waits for a GPU that no other thread has, and then has all of its memory.
        Products in float32 keep all their digits, whatever the caller has told PyTorch.
        """
        with ExitStack() as stack:
            if not self.is_numpy:
                self.check()
                stack.enter_context(_FULL_PRECISION.held(self.namespace))
            if self.name == "cuda":
                stack.enter_context(_GPUS.one(self.namespace.cuda))
            yield

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function` with the device claimed from start to end."""
        with self.claimed():
            return function(*arguments)

    def put(self, array: np.ndarray) -> Any:
        if self.is_numpy:
            return array
        writable = np.require(array, requirements=["W", "C"])
        return self.namespace.from_numpy(writable).to(TORCH_NAMES[self.name])

    def get(self, array: Any) -> np.ndarray:
        return array if self.is_numpy else array.cpu().numpy()

    def cast(self, array: Any, dtype: Any) -> Any:
        """Convert an array to `dtype`, which is a NumPy type or one of the device's own."""
        native = getattr(self.namespace, dtype.__name__) if isinstance(dtype, type) else dtype
        return np.asarray(array, native) if self.is_numpy else array.to(native)

    def has_room(self) -> bool:
        """Whether another kernel tile may stay on the device. A quarter of a GPU is kept free."""
        if self.name != "cuda":
            return not self.is_numpy
        cuda = self.namespace.cuda
        free, total = cuda.mem_get_info()
        return bool(free + cuda.memory_reserved() - cuda.memory_allocated() > total / 4)


class _Gpus:
    """Hands the visible GPUs to threads, one each."""

    def __init__(self) -> None:
        self._changed, self._holders = threading.Condition(), dict[int, int]()

    @contextmanager
    def one(self, cuda: Any) -> Iterator[None]:
        thread, every = threading.get_ident(), set(range(cuda.device_count()))
        if thread in self._holders:
            yield
            return
        with self._changed:
            free = self._changed.wait_for(lambda: every.difference(self._holders.values()))
            self._holders[thread] = index = min(free)
        try:
            with cuda.device(index):  # which "cuda" then means, in this thread alone
                yield
        except cuda.OutOfMemoryError:
            raise OutOfMemory(
                f"Memory ran out on GPU {index}. Check with `nvidia-smi` that no other program "
                "uses it, or leave out --device."
            ) from None
        finally:
            with self._changed:
                del self._holders[thread]
                self._changed.notify()


class _FullPrecision:
    """Keeps PyTorch's float32 products at full precision while any thread needs that.

    The setting is shared by all threads, so the user's own is put back when the last has finished.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, torch: Any) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._set(torch)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()

    def _set(self, torch: Any) -> None:
        for backend in torch.backends.cuda.matmul, torch.backends.mkldnn.matmul:
            self._undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        with suppress(RuntimeError):  # it has no answer if the backends were set one by one
            before = torch.get_float32_matmul_precision()
            self._undo.callback(torch.set_float32_matmul_precision, before)
        torch.set_float32_matmul_precision("highest")


_GPUS, _FULL_PRECISION = _Gpus(), _FullPrecision()
CPU = Device()
