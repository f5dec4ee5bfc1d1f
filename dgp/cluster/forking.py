"""Local workers forked from one process, which loads their libraries while the client starts."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver

from .executors import FOR_LOCAL_WORKERS, environment


@contextmanager
def forked_workers(preload: str) -> Iterator[None]:
    """Within this block, a local cluster's workers begin with the module `preload` imported.

    A program has one fork server, so this is for the command line and not for a library's caller.
    Only on Linux is it safe to fork once the system's libraries are loaded.
    """
    if sys.platform != "linux":
        yield
        return
    # Left to itself, the server would import from the current folder first.
    path = {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    forkserver.set_forkserver_preload([preload])
    with environment(FOR_LOCAL_WORKERS | path):
        forkserver.ensure_running()
    import dask

    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield
    # Stop the server and wait for it, so that the workers' time and memory count as this command's.
    getattr(getattr(forkserver, "_forkserver", None), "_stop", lambda: None)()
