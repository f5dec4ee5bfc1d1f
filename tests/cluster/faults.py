"""Regressors that wait or die on cue, and runs to disturb."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml
from sklearn.base import BaseEstimator, RegressorMixin

import dgp
from dgp.io.files import as_path
from dgp.runs.folder import RunFolder
from dgp.runs.status import status_of
from tests.support import assert_same_results

ROOT = Path(__file__).parents[2]


class Gated(RegressorMixin, BaseEstimator):
    """While the folder `gate` exists, a fit leaves its process's ID there and waits."""

    def __init__(self, gate=""):
        self.gate = gate

    def fit(self, X, y):
        with suppress(FileNotFoundError):
            Path(self.gate, str(os.getpid())).touch()
        while Path(self.gate).exists():
            time.sleep(0.05)
        self.effects_ = X.T @ y / len(y)
        return self

    def predict(self, X):
        return X @ self.effects_


class Deadly(Gated):
    """Kills its process, as the system does when memory runs out."""

    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


def listening(pid):
    """The addresses on which a process and its descendants listen."""
    family = [process := psutil.Process(pid), *process.children(recursive=True)]
    return {c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"}


class GatedRun:
    """A sweep of gblup and a method that holds the run up until `open_gate`."""

    def __init__(self, study, output=None, **keys):
        self.study, self.gate = study, study.folder / "gate"
        self.output = output or str(study.folder / "out")
        gated = {"method": "sklearn", "estimator": f"{__name__}.Gated"}
        methods = ["gblup", gated | {"parameters": {"gate": str(self.gate)}}]
        self.sweep = study.sweep(methods, {"folds": 3}, **keys)
        self.file = self.write("sweep.yaml", self.sweep)
        self.gate.mkdir()

    def write(self, name, content):
        (path := self.study.folder / name).write_text(yaml.safe_dump(content))
        return str(path)

    @contextmanager
    def started(self, *options, **variables):
        command = [sys.executable, "-m", "dgp", "run", self.file, "-o", self.output, "--no-report"]
        with (self.study.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, *options],
                cwd=self.study.folder,
                env=os.environ | {"PYTHONPATH": str(ROOT)} | variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A test runner in the background passes on an order to ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            yield self.process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def log(self):
        return (self.study.folder / "log").read_text()

    def waiting(self, count=1):
        """The IDs of the processes at the gate, once there are `count` or more."""

        def enough():
            assert self.process.poll() is None, self.log
            found = [int(path.name) for path in self.gate.iterdir()]
            return found if len(found) >= count else None

        return until(enough)

    def open_gate(self):
        self.gate.rename(self.gate.with_name("opened"))

    def status(self):
        return status_of(RunFolder(as_path(self.output)))

    def assert_as_undisturbed(self):
        results = dgp.load_results(self.output)
        assert results.read("failures").empty
        assert_same_results(results, dgp.run(self.sweep, self.study.folder / "calm", report=False))

    def assert_ends_as_undisturbed(self):
        assert self.process.wait(300) == 0, self.log
        assert "Traceback" not in self.log, self.log
        self.assert_as_undisturbed()
