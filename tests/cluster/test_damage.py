"""Whatever is damaged in a run's cache is rebuilt. A user's own damaged file is named."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dgp
from dgp.errors import Corrupted
from dgp.io.files import read_array, read_arrays, write_array, write_arrays
from dgp.relationships.genomic.cache import KernelCache
from dgp.runs import repair
from dgp.runs.archive import _opened
from dgp.runs.folder import RunFolder
from dgp.runs.status import status_of
from dgp.sweep import tasks
from tests.support import assert_same_results


def in_middle(content, change):
    middle = len(content) // 2
    return content[:middle] + bytes(map(change, content[middle:][:8])) + content[middle + 8 :]


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "hole": lambda content: content[:9] + bytes(len(content[9:-4])) + content[9:][-4:],
    "flipped": lambda content: in_middle(content, lambda byte: byte ^ 0x80),
}


def damage(path, kind):
    content = path.read_bytes()
    path.unlink()  # an array of the test's own may still map it
    if kind != "lost":
        path.write_bytes(DAMAGE[kind](content))
    _opened.cache_clear()


@pytest.fixture
def written_by_0_1_0(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "format1/written.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_run_rebuilds_its_damaged_cache(study, kind, caplog):
    def run(output, methods):
        return study.run(output, methods, {"folds": 2}, components=2)

    calm, out = run("calm", ["gblup", "ridge", "ols"]), study.folder / "out"
    run("out", ["gblup", "ridge"])
    for path in filter(Path.is_file, [out / "run.json", *out.glob("cache/**/*")]):
        if path.name != "zarr.json":
            damage(path, kind)
    assert_same_results(run("out", ["gblup", "ridge", "ols"]), calm)
    assert "Rebuilding what was damaged" in caplog.text
    assert not repair.discard_unsound(repair.reusable(RunFolder(out)))


def test_each_damaged_file_is_found_and_no_other(study):
    folder = RunFolder(study.run(validation={"folds": 2}, components=2).path)
    paths = repair.reusable(folder)
    shutil.copytree(folder.cache, study.folder / "sound")
    assert {path.suffix for path in paths} == {".zarr", ".npy", ".npz", ".zip"}
    for path in paths:
        files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        for k, file in enumerate(files):
            damage(file, [*DAMAGE, "lost"][k % 5] if path.is_dir() else "flipped")
            assert repair.discard_unsound([path]) == [str(path)] and not path.exists()
            shutil.copytree(study.folder / "sound", folder.cache, dirs_exist_ok=True)
    assert not repair.discard_unsound(paths) and all(map(Path.exists, paths))


@pytest.mark.slow
def test_damaged_chains_are_run_again(study, monkeypatch):
    methods = [{"method": "bayesc", "chains": 2, "iterations": 60, "burn_in": 20}]
    calm = study.run("calm", methods, {"folds": 2})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(tasks, "combine_parts", lambda *_: 1 / 0)
        study.run("out", methods, {"folds": 2})
    (checkpoints := study.folder / "out/cache/checkpoints").mkdir(exist_ok=True)
    for part in (parts := list(study.folder.glob("out/cache/parts/*.npz"))):
        damage(part, "flipped")
        shutil.copy(part, checkpoints)
    assert parts
    assert_same_results(study.run("out", methods, {"folds": 2}), calm)


def test_simulated_inputs_are_not_trusted(tmp_path):
    sweep = {"datasets": [{"name": "made", "simulated": {"samples": 60, "markers": 90}}]}
    calm = dgp.run(sweep, tmp_path / "calm", report=False)
    shutil.copytree(tmp_path / "calm", tmp_path / "out")
    damage(next(tmp_path.glob("out/cache/stores/simulated-*/*.bed")), "flipped")
    assert_same_results(dgp.run(sweep, tmp_path / "out", report=False), calm)


def test_a_status_and_a_dry_run_count_a_damaged_archive_as_waiting(study):
    out = study.run().path
    for path in [*out.glob("cache/cells/*/*.zip"), *out.glob("cache/stores/*/dosage/c/0/0")]:
        damage(path, "hole")
    assert status_of(RunFolder(out)).total == {"waiting": 24}
    assert dgp.run(study.sweep(), out, dry_run=True).done == 0
    for path in out.glob("cache/plans/*"):
        damage(path, "truncated")
    with pytest.raises(OSError, match=r"plans.*json is damaged"):
        status_of(RunFolder(out))
    damage(out / "run.json", "empty")
    with pytest.raises(OSError, match=r"run\.json is damaged.*`dgp run` rebuilds it"):
        status_of(RunFolder(out))


def test_a_tile_that_rots_during_a_run_is_not_used(tmp_path):
    (cache := KernelCache(tmp_path, 20, 10)).write_matrix(np.eye(20))
    damage(tmp_path / "1-0.npy", "flipped")
    for use in cache.load, cache.margins:
        with pytest.raises(Corrupted, match=r"1-0\.npy is damaged"):
            use()


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (write_array, read_array),
        (lambda path, x: write_arrays(path, {"x": x}), lambda path: read_arrays(path)["x"]),
    ],
)
def test_no_cut_and_no_changed_byte_gives_other_values(tmp_path, write, read):
    write(tmp_path / "whole", values := np.arange(1.0, 6))
    content, refused = (tmp_path / "whole").read_bytes(), 0
    for k in range(len(content)):
        changed = content[:k] + bytes([content[k] ^ 1]) + content[k + 1 :]
        holed = content[:k].ljust(len(content), b"\0")
        for number, other in enumerate([content[:k], changed, holed]):
            (path := tmp_path / f"{k}-{number}").write_bytes(other)
            try:
                assert_array_equal(read(path), values)
            except Corrupted:
                refused += 1
    assert refused > 3 * (len(content) - 20)


@pytest.mark.parametrize("kind", [*DAMAGE, "lost"])
@pytest.mark.parametrize("file", ["dosage/c/0/0", "mean/c/0", "sample_id/zarr.json"])
def test_a_users_store_names_its_damaged_file(study, file, kind):
    store = dgp.import_genotypes(study.folder / "genotypes.csv", study.folder / "own.zarr").path
    damage(store / file, kind)
    with pytest.raises(dgp.InputError, match=f"{re.escape(str(store / file))} is|lacks some"):
        study.run(genotypes=str(store))
    assert store.exists()


def test_a_store_at_a_url_does_not_read_a_lost_chunk_as_missing_calls(study):
    url = f"memory://{study.folder.name}/own.zarr"
    (dgp.import_genotypes(study.folder / "genotypes.csv", url).path / "dosage/c/0/0").unlink()
    with pytest.raises(dgp.InputError, match="dosage/c/0/0 is missing"):
        dgp.open_genotypes(url).dosage.compute()


@pytest.mark.parametrize("kind", ["empty", "truncated"])
def test_a_store_and_a_model_without_checksums_name_their_file_too(written_by_0_1_0, kind):
    damage(written_by_0_1_0 / "store.zarr/dosage/c/0/0", kind)
    with pytest.raises(dgp.InputError, match="dosage/c/0/0 is damaged"):
        dgp.predict(written_by_0_1_0 / "model", written_by_0_1_0 / "store.zarr")
    damage(array := min(written_by_0_1_0.glob("model/arrays/*.npy")), kind)
    with pytest.raises(dgp.InputError, match=f"arrays/{array.name} is damaged"):
        dgp.load_model(written_by_0_1_0 / "model")


def test_a_run_of_0_1_0_keeps_its_finished_cells(written_by_0_1_0):
    folder = RunFolder(written_by_0_1_0 / "run")
    before = status_of(folder).total
    assert not repair.discard_unsound(repair.reusable(folder))
    assert status_of(folder).total == before and before["done"]
    assert "bayesc" in dgp.write_report(folder.root).read_text()
