"""Submitting a DaskJob and following it, through the user's own `kubectl` and its context."""

import json
import logging
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from typing import Any

from dgp.errors import InputError

from .executors import ClusterError, run_program
from .kubernetes import FOLDER_LABEL, Job

log = logging.getLogger(__name__)

KINDS = "daskjobs.kubernetes.dask.org,networkpolicies,secrets"
POLL_SECONDS = 2
ANSWER_SECONDS = 120  # for one call of kubectl
SILENT_SECONDS = 900  # without any answer, before dgp stops following the job
NOTICE_SECONDS = 20  # without a Pod that the run needs, before the user is told
OPERATOR_SECONDS = 120  # for the operator to make the runner's Pod
HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")
RUNNER = "job-runner"
ROLES = {RUNNER: "the runner", "scheduler": "the scheduler", "worker": "a worker"}
EVENTS = "`kubectl get events` shows what a quota or a policy has refused."

Status = dict[str, Any]  # of a Pod


class OutOfTouch(ClusterError):
    """kubectl has kept failing. The job may be healthy, so it is not deleted."""


class Submission:
    def __init__(self, job: Job) -> None:
        if not shutil.which("kubectl"):
            raise InputError(
                "There is no kubectl here. `dgp manifest` writes what it would submit."
            )
        self.job, self._runner = job, f"{job.name}-runner"
        self._told: set[str] = set()

    def _kubectl(self, *arguments: str, given: str = "") -> str:
        namespace = [f"--namespace={name}"] if (name := self.job.profile.namespace) else []
        command = ["kubectl", *namespace, *arguments]
        try:
            answer = run_program(command, input=given, timeout=ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            raise ClusterError(f"kubectl {arguments[0]} got no answer") from None
        if answer.returncode:
            raise ClusterError(f"kubectl {arguments[0]} failed: {' '.join(answer.stderr.split())}")
        return answer.stdout

    def run(self, meanwhile: Callable[[], None]) -> tuple[int, str]:
        """Submit the job, wait for it, and delete it. Returns its exit status and its log's end.

        `meanwhile` is called at every poll while the runner runs.
        """
        # A client that was killed has left its job behind.
        self._kubectl("delete", KINDS, "-l", f"{FOLDER_LABEL}={self.job.labels[FOLDER_LABEL]}")
        try:
            self._kubectl("create", "-f", "-", given=self.job.manifest())
            status = self._wait(meanwhile)
            try:
                return status, self._kubectl("logs", self._runner, "--tail=200")
            except ClusterError:  # the Pod's node may be gone already
                return status, ""
        finally:
            if not isinstance(sys.exception(), OutOfTouch):
                self._delete()

    @property
    def _removal(self) -> str:
        namespace = f" --namespace={name}" if (name := self.job.profile.namespace) else ""
        return f"`kubectl{namespace} delete {KINDS} {self.job.name}`"

    def _delete(self) -> None:
        try:
            self._kubectl("delete", KINDS, self.job.name, "--ignore-not-found", "--wait=false")
        except ClusterError as error:
            log.warning("The job may still be there (%s). Remove it with %s.", error, self._removal)

    def _pods(self) -> dict[str, list[Status]]:
        """The job's Pods, by role. An API server that is down or busy is asked again."""
        deadline = time.monotonic() + SILENT_SECONDS
        selector = f"dask.org/cluster-name={self.job.name}"
        for attempt in count():
            time.sleep(POLL_SECONDS)
            try:
                listing = self._kubectl("get", "pods", "-l", selector, "-o", "json")
                break
            except ClusterError as error:
                if time.monotonic() > deadline:
                    raise OutOfTouch(
                        f"{error}. The job goes on by itself: follow it with `dgp status "
                        f"{self.job.output}`, and afterwards remove it with {self._removal}."
                    ) from None
                if not attempt:
                    log.warning("%s. The job goes on, and dgp keeps asking.", error)
        pods = json.loads(listing)["items"]
        return {
            role: [
                pod.get("status", {})
                for pod in pods
                if pod["metadata"]["labels"].get("dask.org/component") == role
            ]
            for role in ROLES
        }

    def _wait(self, meanwhile: Callable[[], None]) -> int:
        seen, stalled = False, 0.0  # seconds, which do not count while the API server is silent
        while True:
            pods = self._pods()
            if pods[RUNNER]:
                if (status := _exit_status(pods[RUNNER][0])) is not None:
                    return status
                seen = True
                meanwhile()
            elif seen:
                raise ClusterError(f"The Pod {self._runner} is gone. The same command continues.")
            elif stalled > OPERATOR_SECONDS:
                raise ClusterError(
                    f"No Pod was made for {self.job.name}. Is the Dask operator up? {EVENTS}"
                )
            if obstacle := _obstacle(pods):
                self._report_wait(obstacle, stalled := stalled + POLL_SECONDS)
            else:
                stalled = 0

    def _report_wait(self, obstacle: str, seconds: float) -> None:
        """Tell the user what the job has been waiting for, or give up if it has taken too long."""
        if seconds > 60 * (minutes := self.job.profile.pending_minutes):
            raise ClusterError(
                f"Gave up after {minutes:g} minutes of waiting for {obstacle} Ask for less in the "
                "profile, or raise its `pending_minutes`."
            )
        if seconds >= NOTICE_SECONDS and obstacle not in self._told:
            self._told.add(obstacle)
            log.warning("Waiting for %s", obstacle)


def _container_state(status: Status) -> dict[str, Any]:
    return dict((status.get("containerStatuses") or [{}])[0].get("state", {}))


def _exit_status(status: Status) -> int | None:
    state = _container_state(status)
    if (waiting := state.get("waiting", {})).get("reason") in HOPELESS:
        raise InputError(f"The Pods cannot start: {waiting.get('message', waiting['reason'])}")
    if status.get("phase") not in ("Succeeded", "Failed"):
        return None
    return state.get("terminated", {}).get("exitCode", 137)  # an evicted Pod has none


def _obstacle(pods: dict[str, list[Status]]) -> str | None:
    """The first role that has no running Pod, with the reason. None if every role has one."""
    for role, statuses in pods.items():
        if not statuses:
            return f"{ROLES[role]}: it has no Pod. {EVENTS}"
        if not any("running" in _container_state(status) for status in statuses):
            return f"{ROLES[role]}: {_why_waiting(statuses[0]).rstrip('. ')}."
    return None


def _why_waiting(status: Status) -> str:
    unmet = [
        condition
        for condition in status.get("conditions", [])
        if condition.get("status") == "False"
    ]
    causes = [*_container_state(status).values(), *unmet]
    said = (cause.get("message") or cause.get("reason") for cause in causes)
    return str(next(filter(None, said), f"its Pod is {status.get('phase', 'Pending')}"))
