import os
import subprocess
import time
from pathlib import Path

import pytest
import yaml

import dgp
from dgp.api.kubernetes import manifest
from dgp.cluster import kubectl as following
from dgp.io.files import as_path
from tests.cluster.faults import ROOT, GatedRun, until

pytestmark = pytest.mark.usefixtures("kubernetes")


def kubectl(*arguments, given=""):
    return subprocess.check_output(["kubectl", *arguments], input=given, text=True).split()


def pods(role):
    return kubectl("get", "pods", "-l", f"dask.org/component={role}", "-o", "name")


@pytest.fixture
def run(study, bucket):
    """With its inputs and its folder on S3, and the keys to that in a Secret."""
    files = {key: f"{bucket}/{key}.csv" for key in ("genotypes", "phenotypes")}
    for key, url in files.items():
        as_path(url).write_bytes((study.folder / f"{key}.csv").read_bytes())
    run = GatedRun(study, f"{bucket}/run", **files)
    keys = [f"--from-literal={k}={v}" for k, v in os.environ.items() if k.startswith("AWS_")]
    kubectl("create", "secret", "generic", "s3-keys", *keys)
    # The stand-in kubelet has no image and no scratch volume.
    here = dict.fromkeys(["HOME", "MPLCONFIGDIR", "TMPDIR"], str(study.folder))
    env = here | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR", "")}
    sizes = {"workers": 2, "cores": 1, "memory": "2GB"}
    profile = {"kind": "kubernetes", "image": "dgp", "secret": "s3-keys", "env": env, **sizes}
    run.profile = run.write("kubernetes.yaml", profile)
    yield run
    kubectl("delete", "daskjobs,networkpolicies,secrets", "--all")
    until(lambda: not kubectl("get", "pods", "-o", "name"))


@pytest.fixture
def api(relay, tmp_path):
    """A relay to the API server, with a `config` that leads through it."""
    api = relay(16443)
    text = Path(os.environ["KUBECONFIG"]).read_text().replace(":16443", f":{api.port}")
    (tmp_path / "kubeconfig").write_text(text)
    api.config = str(tmp_path / "kubeconfig")
    return api


class Clock:
    """Stands in for `time`, and calls `meanwhile` at each pause."""

    monotonic = staticmethod(time.monotonic)

    def __init__(self, meanwhile):
        self._meanwhile = meanwhile

    def sleep(self, seconds):
        self._meanwhile(seconds)
        time.sleep(0.5)


def changed(run, **keys):
    return run.write("changed.yaml", yaml.safe_load(Path(run.profile).read_text()) | keys)


def test_a_sweep_outlives_the_api_server_and_a_worker_and_continues_after_its_own_pod(run, api):
    with run.started("--cluster", run.profile, KUBECONFIG=api.config) as client:
        run.waiting(2)
        with api.down():
            until(lambda: "dgp keeps asking" in run.log)
        kubectl("delete", pods("worker")[0])
        run.waiting(3)
        assert run.status().state == "running"
        kubectl("delete", *pods("job-runner"))
        assert client.wait(60) == 2 and "is gone. The same command continues" in run.log
    until(lambda: not kubectl("get", "pods", "-o", "name"))
    run.open_gate()
    with run.started("--cluster", run.profile):
        run.assert_ends_as_undisturbed()
    assert kubectl("get", "daskjobs,networkpolicies,secrets", "-o", "name") == ["secret/s3-keys"]
    secret = os.environ["AWS_SECRET_ACCESS_KEY"].encode()
    for path in filter(lambda path: path.is_file(), as_path(run.output).rglob("*")):
        assert secret not in path.read_bytes() and b"PRIVATE KEY" not in path.read_bytes()


@pytest.mark.parametrize(("key", "role"), [("pod", "the runner"), ("worker_pod", "a worker")])
def test_pods_that_stay_pending_are_explained_and_given_up(run, key, role, monkeypatch, caplog):
    def stalls(_):
        if reason in caplog.text:  # so that the time is up, however slow this machine is
            monkeypatch.setattr(following, "POLL_SECONDS", 10**4)

    reason = f"aiting for {role}: no nodes available to schedule pods."
    monkeypatch.setattr(following, "NOTICE_SECONDS", 0)
    monkeypatch.setattr(following, "time", Clock(stalls))
    profile = changed(run, **{key: {"nodeSelector": {"size": "vast"}}})
    with pytest.raises(OSError, match=f"Gave up after 60 minutes of w{reason}"):
        dgp.run(run.sweep, run.output, cluster=profile)
    assert not kubectl("get", "daskjobs", "-o", "name")


def test_a_job_is_left_running_when_the_api_server_stays_away(run, api, monkeypatch):
    monkeypatch.setattr(following, "SILENT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="goes on by itself"):
        patch.setenv("KUBECONFIG", api.config)
        patch.setattr(following, "time", Clock(lambda _: api.close()))
        dgp.run(run.sweep, run.output, cluster=changed(run, pod={"nodeSelector": {"a": "b"}}))
    assert kubectl("get", "daskjobs", "-o", "name")


def test_the_api_server_accepts_the_examples(run):
    text = manifest(run.file, run.output, ROOT / "deploy/kubernetes.yaml")
    assert kubectl("create", "--dry-run=server", "-f", "-", given=text).count("created") == 3
    assert kubectl("create", "--dry-run=server", "-f", ROOT / "deploy/manifests")
