"""How a batch that is too large for one process hands its products to the other workers."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle
from typing import Any

from dgp.devices import CPU, Device
from dgp.models.route import Route
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.dispatcher import Dispatcher
from dgp.relationships.genomic.kinds import Base, is_coding
from dgp.relationships.genomic.marker_space import MarkerSpace
from dgp.relationships.genomic.streamed import Tiles
from dgp.relationships.pedigree.kinship import ThroughPedigree
from dgp.relationships.population import Population


class ThreadDispatcher(Dispatcher):
    def map(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        with ThreadPoolExecutor(self.workers) as pool:
            return list(pool.map(lambda arguments: function(*arguments), calls))


class ClusterDispatcher(Dispatcher):
    def map(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        from distributed import Future, worker_client

        # `worker_client` frees this task's core while it waits. Scattered data go straight from
        # worker to worker.
        with worker_client() as client:
            given = {id(a): a for call in calls for a in call if not isinstance(a, Future)}
            placed = dict(zip(given, client.scatter(list(given.values()), hash=False), strict=True))
            calls = [tuple(placed.get(id(a), a) for a in call) for call in calls]
            return list(client.gather(self.keep(function, calls), direct=True))

    def keep(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        from distributed import get_client

        client = get_client()
        # Left to itself, the scheduler would run every call where its data are: here.
        hosts = [host for host, count in sorted(client.nthreads().items()) for _ in range(count)]
        hosts += hosts[::-1]  # the last calls are the shortest, so those workers get the extra ones
        return [
            client.submit(function, *call, workers=host, allow_other_workers=True, pure=False)
            for call, host in zip(calls, cycle(hosts), strict=False)
        ]


def dispatcher_for(workers: int) -> Dispatcher:
    """The dispatcher that suits the scheduler on which the calling task runs."""
    if workers == 1:
        return Dispatcher()
    if distributed := sys.modules.get("distributed"):
        try:
            distributed.get_worker()
        except ValueError:
            return ThreadDispatcher(workers)
        return ClusterDispatcher(workers)
    return ThreadDispatcher(workers)


def with_streams(
    population: Population,
    route: Route,
    dispatcher: Dispatcher,
    cache_of: Callable[[Base], KernelCache],
    device: Device = CPU,
) -> Population:
    """A copy whose kernels are products with markers, tiles or a pedigree, as `route` says."""
    streamed, resident = replace(population, streams={}), route.holding == "patterns"
    if kinship := population.kinship:
        streamed.kinship = kinship = kinship.shared_by(dispatcher)
        streamed.streams = {base: ThroughPedigree(kinship, base) for base in route.bases}
        return streamed
    if route.holding == "tiles":
        streamed.streams = {base: Tiles(cache_of(base), dispatcher, device) for base in route.bases}
        return streamed
    for base in route.bases:
        assert population.markers and is_coding(base)
        ways = resident, route.side == "sums", route.both_ways
        streamed.streams[base] = MarkerSpace(population.markers, base, dispatcher, *ways)
    return streamed
