"""A run as a DaskJob: the Dask operator starts a scheduler, workers and a Pod that runs `dgp run`.

The operator's own addresses are plain TCP, so the manifest sets the address and the keys itself.
"""

import uuid
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from dgp.errors import InputError, first_few
from dgp.io.files import is_remote
from dgp.io.fingerprints import fingerprint

from .executors import FOR_WORKERS
from .keys import as_environment, new_keys, tls_settings
from .profiles import WORKER_SETTINGS, Kubernetes

Spec = dict[str, Any]
MOUNT = "/run/dgp"
PORT = 8786
USER = 10001
FOLDER_LABEL = "dgp/folder"
SCHEDULER_MEMORY = 2 * 2**30
WRITABLE = {"HOME": "/tmp", "NUMBA_CACHE_DIR": "/tmp/numba", "MPLCONFIGDIR": "/tmp/matplotlib"}
# Pods start in any order, and an image can take minutes to arrive.
PATIENCE = {"distributed.comm.timeouts.connect": "600s"}


@dataclass(frozen=True)
class Job:
    """One run of a sweep, as the Kubernetes objects that carry it out."""

    profile: Kubernetes
    sweep: str  # the text of a sweep file
    output: str
    options: list[str]  # further options of `dgp run`
    name: str = field(default_factory=lambda: f"dgp-{uuid.uuid4().hex[:8]}")

    @property
    def labels(self) -> dict[str, str]:
        return {FOLDER_LABEL: fingerprint(self.output)}

    def manifest(self) -> str:
        """The job's Kubernetes objects, which include the run's private key."""
        documents = [self._secret(), self._network_policy(), self._dask_job()]
        return yaml.dump_all(documents, Dumper=_WithoutAliases, sort_keys=False)

    def _document(self, version: str, kind: str, **body: Any) -> Spec:
        namespace = {"namespace": self.profile.namespace} if self.profile.namespace else {}
        metadata = {"name": self.name, **namespace, "labels": self.labels}
        return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}

    def _secret(self) -> Spec:
        """The Secret with the keys, and with the sweep, since its URLs may be signed."""
        files = new_keys("kubernetes") | {"sweep.yaml": self.sweep}
        return self._document("v1", "Secret", stringData=files)

    def _network_policy(self) -> Spec:
        job_pods = {"podSelector": {"matchLabels": {"dask.org/cluster-name": self.name}}}
        spec = {**job_pods, "policyTypes": ["Ingress"], "ingress": [{"from": [job_pods]}]}
        return self._document("networking.k8s.io/v1", "NetworkPolicy", spec=spec)

    def _dask_job(self) -> Spec:
        selector = {"dask.org/cluster-name": self.name, "dask.org/component": "scheduler"}
        service = {"selector": selector, "ports": [{"name": "tcp-comm", "port": PORT}]}
        cluster = {
            "scheduler": {"spec": self._scheduler(), "service": service},
            "worker": {"replicas": self.profile.workers, "spec": self._worker()},
        }
        spec = {"job": {"spec": self._runner()}, "cluster": {"spec": cluster}}
        return self._document("kubernetes.dask.org/v1", "DaskJob", spec=spec)

    @property
    def _address(self) -> str:
        return f"tls://{self.name}-scheduler:{PORT}"

    def _scheduler(self) -> Spec:
        listening = ["--protocol", "tls", "--port", PORT]
        dashboard = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = ["dask", "scheduler", *listening, *dashboard]
        return self._pod("scheduler", command, 1, SCHEDULER_MEMORY)

    def _worker(self) -> Spec:
        profile = self.profile
        sizes = ["--nthreads", profile.cores, "--memory-limit", profile.memory]
        command = ["dask", "worker", self._address, *sizes, *profile.worker_options()]
        pod = self._pod("worker", command, profile.cores, profile.memory, profile.gpus)
        return pod | profile.worker_pod

    def _runner(self) -> Spec:
        where = ["--cluster", self._address, "--workers", self.profile.tasks_at_once]
        command = ["dgp", "run", f"{MOUNT}/sweep.yaml", "-o", self.output, *where, *self.options]
        pod = self._pod("runner", command, 1, self.profile.runner_memory, settings=PATIENCE)
        return pod | {"restartPolicy": "Never"}

    def _pod(
        self,
        role: str,
        command: list[Any],
        cores: int,
        memory: int,
        gpus: int = 0,
        settings: dict[str, str] | None = None,
    ) -> Spec:
        profile = self.profile
        dask = as_environment(WORKER_SETTINGS | tls_settings(MOUNT) | (settings or {}))
        variables = WRITABLE | profile.env | FOR_WORKERS | dask
        limits = {"memory": str(memory)} | ({"nvidia.com/gpu": str(gpus)} if gpus else {})
        volumes = self._volumes()
        container = {
            "name": role,
            "image": profile.image,
            "command": [_literal(str(word)) for word in command],
            "workingDir": "/tmp",
            "env": [{"name": name, "value": _literal(text)} for name, text in variables.items()],
            "envFrom": [{"secretRef": {"name": profile.secret}}] if profile.secret else [],
            "resources": {"requests": {"cpu": str(cores), **limits}, "limits": limits},
            "volumeMounts": [{"name": v["name"], "mountPath": at} for at, v in volumes.items()],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }
        owner = dict.fromkeys(["runAsUser", "runAsGroup", "fsGroup"], USER)
        confined = {"runAsNonRoot": True, **owner, "seccompProfile": {"type": "RuntimeDefault"}}
        return {
            "containers": [container],
            "volumes": list(volumes.values()),
            "automountServiceAccountToken": False,
            **profile.pod,
            "securityContext": confined | profile.pod.get("securityContext", {}),
        }

    def _volumes(self) -> dict[str, Spec]:
        """The Pods' volumes, by mount point."""
        claims = {
            at: {"name": f"claim-{k}", "persistentVolumeClaim": {"claimName": claim}}
            for k, (at, claim) in enumerate(self.profile.claims.items())
        }
        return {
            MOUNT: {"name": "run", "secret": {"secretName": self.name, "defaultMode": 0o440}},
            "/tmp": {"name": "scratch", "emptyDir": {}},
        } | claims


def check_reachable_from_pods(profile: Kubernetes, locations: list[str]) -> None:
    paths = [PurePosixPath(at) for at in locations if at.startswith("/") and not is_remote(at)]
    if hidden := [p for p in paths if not any(map(p.is_relative_to, profile.claims))]:
        raise InputError(
            f"Pods cannot see {first_few(hidden)}. Use s3:// URLs, or put the files on a volume "
            "and name it under `claims` in the profile."
        )


def _literal(text: str) -> str:
    """Escape $, since Kubernetes expands $(NAME) in commands and variables."""
    return text.replace("$", "$$")


class _WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True
