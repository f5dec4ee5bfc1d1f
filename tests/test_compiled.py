"""The cache of compiled code, tried on a copy of dgp with one more module."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dgp

PROBE = """
import numpy as np
from numba import njit

from .simd.vectors import splat, store


@njit(cache=True)
def doubled(x):
    out = np.full(4, x)
    store(out, 0, splat(x, 4) + x)
    return out[0]
"""
CALL = """
from dgp.solvers.probe import doubled
print(doubled(3.0), "loaded" if doubled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(dgp.__file__).parent, tmp_path / "dgp", ignore=ignore)
    (tmp_path / "dgp/solvers/probe.py").write_text(PROBE)
    return tmp_path


def output(folder, code=CALL, **variables):
    env = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": str(folder)} | variables
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def test_code_is_kept_by_processor_and_by_all_of_its_source(copy):
    def kept():
        return sorted(copy.glob("dgp/solvers/__pycache__/*"))

    assert output(copy) == "6.0 compiled"
    [own] = kept()
    # Two processors have no file in common, so neither can spoil the other's.
    assert output(copy, NUMBA_CPU_NAME="generic") == "6.0 compiled" and len(kept()) == 2
    assert output(copy, f"import numba\n{CALL}") == "6.0 loaded"
    own.write_bytes(own.read_bytes()[:100] + bytes(100) + own.read_bytes()[200:])
    assert output(copy) == "6.0 compiled"
    simd = copy / "dgp/solvers/simd/vectors.py"
    simd.write_text(simd.read_text().replace('("add", "fadd")', '("mul", "fmul")'))
    assert output(copy) == "9.0 compiled" and len(kept()) == 1


def test_code_runs_where_no_folder_can_be_written(copy):
    (blocked := copy / "dgp/solvers/__pycache__").touch()  # even root can make no folder there
    assert output(copy, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "6.0 compiled"


def test_the_source_of_a_loop_includes_what_it_imports_from_other_packages(copy):
    stamp = """
import numba, pathlib, dgp.compiled.cache as cache
print(cache.source_stamp(pathlib.Path("dgp/relationships/genomic/_patterns.py").absolute()))
"""
    before = output(copy, stamp)
    with (copy / "dgp/solvers/simd/vectors.py").open("a") as file:  # by way of `lanes`
        file.write("FAST = []\n")
    assert output(copy, stamp) != before
