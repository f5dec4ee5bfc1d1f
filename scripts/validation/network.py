"""Run a sweep on three hosts, 5 ms apart, cut them off for ten seconds, and compare the results.

    .ci/services/with s3 python -m scripts.validation.network

The hosts are network namespaces inside those of `with`. The first has the S3 server and the
scheduler, the second `dgp run` and a worker, and the third a worker. This script carries their
packets itself, since not every kernel can delay them.
"""

import fcntl
import json
import os
import queue
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import dgp
from dgp.io.files import as_path
from dgp.runs.folder import RunFolder
from dgp.runs.status import status_of
from tests.cluster.faults import until
from tests.cluster.services.relay import Relay
from tests.support import assert_same_results

DELAY, PARTITION = 0.005, 10  # seconds
HOSTS = FIRST, SECOND, THIRD = "10.9.0.1", "10.9.0.2", "10.9.0.3"
TUNSETIFF, BARE_IP_PACKETS = 0x400454CA, 0x1001
SCHEDULER, OUTPUT, MEMORY = f"tcp://{FIRST}:8786", "s3://runs/network", "650MB"
QUIET = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def on(host, *command):
    return list(map(str, command if host == FIRST else ["ip", "netns", "exec", host, *command]))


class Network:
    def __init__(self):
        self.is_cut, self.carried, self.dropped = False, 0, 0
        self._underway = queue.SimpleQueue()
        self._devices = {host: self._attach(host, f"link{k}") for k, host in enumerate(HOSTS)}
        for device in self._devices.values():
            threading.Thread(target=self._take, args=[device], daemon=True).start()
        threading.Thread(target=self._deliver, daemon=True).start()

    @staticmethod
    def _attach(host, name):
        device = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), BARE_IP_PACKETS))
        if host != FIRST:
            subprocess.run(["ip", "netns", "add", host], check=True)
            subprocess.run(["ip", "link", "set", name, "netns", host], check=True)
        steps = f"address add {host}/24 dev {name}\nlink set {name} mtu 9000 up\nlink set lo up"
        subprocess.run(on(host, "ip", "-batch", "-"), input=steps, text=True, check=True)
        return device

    def _take(self, device):
        while packet := os.read(device, 2**16):
            self._underway.put((time.monotonic() + DELAY, packet))

    def _deliver(self):
        while True:
            due, packet = self._underway.get()
            time.sleep(max(due - time.monotonic(), 0))
            if self.is_cut:
                self.dropped += 1
            elif device := self._devices.get(socket.inet_ntoa(packet[16:20])):
                os.write(device, packet)
                self.carried += 1


def round_trip_seconds():
    begun = time.monotonic()
    with socket.socket() as probe:
        probe.connect_ex((THIRD, 1))  # refused
    return time.monotonic() - begun


def make_sweep(folder):
    """Chains on a small data set, and a large one whose products the workers share."""
    dgp.simulate(folder / "small", samples=150, markers=300)
    dgp.simulate(folder / "large", samples=5000, markers=10_100)
    datasets = [
        {
            "name": name,
            "genotypes": str(folder / name / "genotypes.bed"),
            "phenotypes": str(folder / name / "phenotypes.csv"),
            "traits": ["trait1"],
        }
        for name in ("small", "large")
    ]
    chains = {"method": "bayesc", "chains": 2, "iterations": 300, "burn_in": 100}
    ridge = {"method": "ridge", "predictors": "centered", "grid": [3000, 13_000]}
    sweep = {"datasets": datasets, "methods": ["gblup", ridge, chains], "validation": {"folds": 3}}
    (path := folder / "sweep.yaml").write_text(json.dumps(sweep))
    return path


def start(host, *command, **options):
    """It ends with the namespaces of `with`."""
    endpoint = {"AWS_ENDPOINT_URL": f"http://{FIRST}:8333"}
    return subprocess.Popen(
        on(host, sys.executable, "-m", *command), env=os.environ | endpoint, **options
    )


def progress():
    try:
        return status_of(RunFolder(as_path(OUTPUT))).total
    except dgp.InputError:  # it has not begun
        return None


def main(folder):
    sweep, network = make_sweep(folder), Network()
    calm = dgp.run(sweep, folder / "calm", workers=2, memory=MEMORY, report=False)
    print(f"A round trip takes {1000 * min(round_trip_seconds() for _ in range(9)):.1f} ms.")
    Relay(8333, (FIRST, 8333))
    log = (Path(os.environ["STATE"]) / "dask.log").open("w")
    start(FIRST, "dask", "scheduler", "--host", FIRST, *QUIET, stderr=log)
    for host in SECOND, THIRD:
        sizes = "--nthreads", 1, "--memory-limit", "2GB", "--local-directory", folder / host
        start(host, "dask", "worker", SCHEDULER, "--host", host, *sizes, *QUIET, stderr=log)
    where = "--cluster", SCHEDULER, "--workers", 2, "--memory", MEMORY
    run = start(SECOND, "dgp", "run", sweep, "-o", OUTPUT, *where, "--no-report")

    def half_way():
        assert run.poll() is None, "The run ended before it could be disturbed."
        time.sleep(0.5)
        return (cells := progress()) and cells["done"] and cells["running"] and cells

    print(f"Cutting the network at {dict(until(half_way, 600))}.", flush=True)
    network.is_cut = True
    time.sleep(PARTITION)
    network.is_cut = False
    assert run.wait(1200) == 0 and network.dropped
    results = dgp.load_results(OUTPUT)
    assert results.read("failures").empty
    assert_same_results(results, calm)
    print(f"Routes: {', '.join(sorted(set(results.read('metrics')['route'])))}.")
    print(f"{network.carried:,} packets arrived and {network.dropped:,} were lost. Results: equal.")


if __name__ == "__main__":
    if "s3" not in os.environ.get("DGP_TEST_SERVICES", ""):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
