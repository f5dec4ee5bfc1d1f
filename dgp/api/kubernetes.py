"""A sweep as a Kubernetes job."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from dgp.cluster import profile_of
from dgp.cluster.executors import ClusterError
from dgp.cluster.kubectl import Submission
from dgp.cluster.kubernetes import Job, check_reachable_from_pods
from dgp.cluster.profiles import Kubernetes, Profile
from dgp.errors import InputError
from dgp.io.files import as_path
from dgp.io.yamlfile import read_yaml
from dgp.runs.folder import RunFolder
from dgp.runs.lease import wait_until_free
from dgp.runs.results import SUMMARY, Results
from dgp.runs.status import status_of
from dgp.study.dataset import FILE_KEYS
from dgp.sweep.config import Source, Sweep, make_sweep
from dgp.sweep.runner import Progress

log = logging.getLogger(__name__)


def manifest(
    sweep: Source,
    output: str | Path,
    cluster: str | Path,
    *,
    workers: int | None = None,
    memory: str | int | None = None,
    device: str = "cpu",
    report: bool = True,
) -> str:
    """The YAML that runs `sweep` as a DaskJob, with new keys. `cluster` is a Kubernetes profile."""
    profile = profile_of(cluster, workers, memory)
    return _job(sweep, as_path(output), profile, device, report).manifest()


def run_as_job(
    sweep: Source,
    folder: RunFolder,
    profile: Profile,
    device: str,
    report: bool,
    progress: Progress,
) -> Results:
    job = _job(sweep, folder.root, profile, device, report)
    submission = Submission(job)
    folder.check_ours()
    wait_until_free(folder.root)
    before = _finish_time(folder)

    def show() -> None:
        with suppress(Exception):  # the run has not begun, or its store is down
            total = status_of(folder).total
            progress("Fitting", total["done"] + total["failed"], total.total())

    log.info("Submitting the DaskJob %s.", job.name)
    status, text = submission.run(show)
    # Status 1 means failed cells if the run wrote its summary, and otherwise a crash.
    if status not in (0, 1) or (status and _finish_time(folder) in (before, None)):
        raise ClusterError(f"The run's Pod ended with status {status}.\n{text}".strip())
    results = Results(folder.root)
    for name, entry in results.manifest["datasets"].items():
        for notice in entry["notices"]:
            log.log(getattr(logging, notice["level"].upper()), "%s: %s", name, notice["text"])
    return results


def _finish_time(folder: RunFolder) -> float | None:
    path = folder.root / SUMMARY
    return path.stat().st_mtime if path.exists() else None


def _job(sweep: Source, output: Path, profile: Profile | None, device: str, report: bool) -> Job:
    if not isinstance(profile, Kubernetes):
        raise InputError("A manifest needs a profile file with `kind: kubernetes`.")
    profile.check_device(device)
    resolved = make_sweep(sweep)
    inputs = [
        at for dataset in resolved.datasets for key in FILE_KEYS for at in dataset.locations(key)
    ]
    check_reachable_from_pods(profile, [str(output), *inputs])
    options = ["--device", device, *([] if report else ["--no-report"])]
    return Job(profile, _portable(sweep, resolved), str(output), options)


def _portable(source: Source, resolved: Sweep) -> str:
    """The sweep as it was written, but with its data sets' paths made absolute."""
    if isinstance(source, Sweep):
        keys = source.model_dump(exclude_unset=True)
    else:
        keys = dict(source) if isinstance(source, Mapping) else read_yaml(Path(source))
    # Not in JSON mode, which leaves the signatures out of URLs.
    keys["datasets"] = [d.model_dump(exclude_unset=True) for d in resolved.datasets]
    try:
        return yaml.safe_dump(json.loads(json.dumps(keys)), sort_keys=False)
    except TypeError:
        raise InputError(
            "A sweep for Kubernetes cannot hold Python objects. Name its methods as a file would."
        ) from None
