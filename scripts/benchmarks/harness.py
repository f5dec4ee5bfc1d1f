"""Finding, timing and printing the benchmarks."""

import argparse
import importlib
import math
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import dgp

HERE = Path(__file__).parent
PACKAGE = Path(dgp.__file__).parent
THREAD_LIMITS = ("OPENBLAS", "OMP", "MKL", "RAYON", "NUMBA")


class Unavailable(Exception):
    """A program or a data set that a benchmark needs is not on this machine."""


@dataclass(frozen=True)
class Timing:
    seconds: float  # by the clock
    gigabytes: float  # the largest resident size of any one process
    output: str


NOT_RUN = Timing(math.nan, math.nan, "")


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float
    note: str = ""

    def __str__(self) -> str:
        if math.isnan(self.peer_seconds):
            cells = [
                self.work,
                self.peer,
                "Not run",
                f"{self.seconds:.3g}",
                "",
                f"{self.target:g}×",
            ]
            return f"| {' | '.join(cells)} | {self.note} |"
        ratio = self.peer_seconds / self.seconds
        cells = [self.work, self.peer, f"{self.peer_seconds:.4g}", f"{self.seconds:.3g}"]
        verdict = f"{self.target:g}×" + " (missed)" * (ratio < self.target)
        return f"| {' | '.join(cells)} | {ratio:.1f}× | {verdict} | {self.note} |"


def without_peer(work: str, seconds: float | str, note: str = "", target: str = "") -> str:
    """A row of the same table, for work that has no peer."""
    shown = seconds if isinstance(seconds, str) else f"{seconds:.3g}"
    return f"| {work} | | | {shown} | | {target} | {note} |"


@dataclass(frozen=True)
class Bench:
    folder: Path  # holds simulated inputs, which later runs reuse
    runs_peers: bool = True

    @property
    def scratch_folder(self) -> Path:
        return self.folder / f"scratch-{os.getpid()}"

    def scratch(self, ending: str = "") -> Path:
        """A new name, whose content is removed when the benchmark ends."""
        self.scratch_folder.mkdir(parents=True, exist_ok=True)
        return self.scratch_folder / f"{uuid.uuid4().hex[:8]}{ending}"

    def program(self, name: str) -> str:
        if not (found := shutil.which(name)):
            raise Unavailable(f"{name} is not on the PATH")
        return found

    def public_data(self, name: str) -> Path:
        if "DGP_TEST_DATA" not in os.environ:
            raise Unavailable("DGP_TEST_DATA does not name the folder of public data")
        return Path(os.environ["DGP_TEST_DATA"]).absolute() / name

    def simulated(self, samples: int, markers: int, **options: Any) -> Path:
        name = "-".join(map(str, [samples, markers, *sum(sorted(options.items()), ())]))
        if not (self.folder / name).exists():
            dgp.simulate(self.folder / name, samples=samples, markers=markers, **options)
        return self.folder / name

    @property
    def environment(self) -> dict[str, str]:
        environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in THREAD_LIMITS}
        # Users' BLAS is native, and their Python keeps its bytecode.
        for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE":
            environment.pop(name, None)
        return environment

    def time(self, *command: Any, cores: int = 1) -> Timing:
        """Run a command pinned to `cores`, so that no program gains from threads of its own."""
        allowed = sorted(os.sched_getaffinity(0))[-cores:]
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.scratch().parent,
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - start, status
            log.seek(0)
            if status:
                raise RuntimeError(f"{command} failed:\n{log.read()[-2000:]}")
            return Timing(seconds, usage.ru_maxrss * 1024 / 1e9, log.read())

    def peer(self, program: str, *arguments: Any) -> Timing:
        """`NOT_RUN` under --no-peers, or if the program is not on the PATH."""
        if self.runs_peers and shutil.which(program):
            return self.time(program, *arguments)
        if self.runs_peers:
            print(f"{program} is not on the PATH.", file=sys.stderr)
        return NOT_RUN

    def dgp(self, *arguments: Any, cores: int = 1) -> Timing:
        """A command that had to fill numba's cache is run again, in place of its output."""
        compiled = set(PACKAGE.rglob("*.compiled"))
        timing = self.time(sys.executable, "-m", "dgp", *arguments, cores=cores)
        if set(PACKAGE.rglob("*.compiled")) <= compiled:
            return timing
        if "-o" in arguments:
            shutil.rmtree(arguments[arguments.index("-o") + 1], ignore_errors=True)
        return self.time(sys.executable, "-m", "dgp", *arguments, cores=cores)

    def sweep(self, sweep: dict[str, Any], *options: Any, workers: int = 1) -> tuple[Timing, Path]:
        """Time `dgp run` into a new folder, and return that too. Paths must be absolute."""
        path, output = self.scratch(".yaml"), self.scratch()
        path.write_text(yaml.safe_dump(sweep))
        arguments = "run", path, "-o", output, "--workers", workers, "--no-report", *options
        return self.dgp(*arguments, cores=workers), output

    def rscript(self, script: str, *arguments: Any) -> Timing:
        """Run one of the R scripts beside this file."""
        return self.peer("Rscript", HERE / script, *arguments)


def fastest(timings: Any) -> Timing:
    """Of several runs, the first of which may fill numba's cache."""
    return min(timings, key=lambda timing: timing.seconds)


def main() -> None:
    modules = [
        importlib.import_module(f"{__package__}.{m.name}") for m in pkgutil.iter_modules([HERE])
    ]
    benchmarks = {f.__name__: f for module in modules for f in getattr(module, "BENCHMARKS", ())}
    parser = argparse.ArgumentParser(description="Time dgp beside its peers, on a quiet machine.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(benchmarks)}; default: all")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "dgp-benchmark"))
    parser.add_argument("--no-peers", action="store_true", help="time dgp's side alone")
    arguments = parser.parse_args()
    if strange := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {', '.join(strange)}")
    bench = Bench(arguments.folder.absolute(), not arguments.no_peers)
    print("| Work | Peer | Peer, s | dgp, s | Ratio | Target | Notes |\n" + "|---" * 7 + "|")
    for name in arguments.names or benchmarks:
        try:
            for row in benchmarks[name](bench):
                print(row, flush=True)
        except Unavailable as reason:
            print(f"Skipped the rest of {name}: {reason}.", file=sys.stderr)
        finally:
            shutil.rmtree(bench.scratch_folder, ignore_errors=True)
