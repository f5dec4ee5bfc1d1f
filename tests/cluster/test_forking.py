"""The command line forks its local workers from one process."""

import os
import subprocess
import sys

import psutil
import pytest
import yaml

import dgp
from tests.cluster.faults import ROOT
from tests.support import assert_same_results


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_it_runs_no_file_of_the_current_folder_and_leaves_no_process(study):
    (study.folder / "sweep.yaml").write_text(yaml.safe_dump(study.sweep()))
    (study.folder / "distributed.py").write_text("open('imported', 'w')")
    command = "run", "sweep.yaml", "-o", "forked", "--cluster", "local", "--workers", "2"
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "dgp", *command, "--no-report"],  # -P is as in the script dgp
        cwd=study.folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert process.wait(300) == 0 and not (study.folder / "imported").exists()
    here = (p.info for p in psutil.process_iter(["cwd", "cmdline"]))
    left = [p["cmdline"] for p in here if p["cwd"] == str(study.folder)]
    assert not any("forkserver" in " ".join(words) for words in left)
    assert_same_results(dgp.load_results(study.folder / "forked"), study.run())
