"""A file that workers import in parts gives, byte for byte, the store of a plain reading."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import bed_reader
import numpy as np
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_array_equal

import dgp
from dgp.cluster.distributed import local_client
from dgp.formats import open_source
from dgp.genotypes import store, writing
from tests.support import assert_same_results

CHUNKS = 16, 50


def content(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def read_plainly(path, output):
    source = open_source(path)
    names = "sample_id", "ploidy", "reading", "blocks"
    unseekable = SimpleNamespace(**{name: getattr(source, name) for name in names})
    return content(store.write_store(unseekable, output, CHUNKS).path)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(store, "chunks_for", lambda n: CHUNKS)
    monkeypatch.setattr(writing, "CALLS_PER_TASK", 4000)


@pytest.fixture
def calls():
    calls = np.random.default_rng(1).choice([0, 1, 2, np.nan], (103, 150))
    calls[:, 32:48] = np.nan  # chunks of nothing but the fill value
    return calls


def write_pgen(path, calls):
    pgenlib = pytest.importorskip("pgenlib")
    bed_reader.to_bed(path.with_suffix(".bed"), np.zeros(calls.shape))  # for its .bim and .fam
    with pgenlib.PgenWriter(bytes(path), *calls.shape, False, dosage_present=True) as writer:
        writer.append_dosages_batch(np.ascontiguousarray(np.nan_to_num(calls.T, nan=-9)))


FILES = {
    "by_marker.bed": bed_reader.to_bed,
    "by_sample.bed": lambda path, calls: bed_reader.to_bed(path, calls, major="individual"),
    "calls.pgen": write_pgen,
    "dosages.pgen": lambda path, calls: write_pgen(path, calls * 0.75),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("workers", [1, 3])
def test_the_store_is_that_of_a_plain_reading(tmp_path, small_parts, calls, name, workers):
    FILES[name](path := tmp_path / name, calls)
    genotypes = dgp.import_genotypes(path, tmp_path / "split", workers=workers)
    assert content(genotypes.path) == read_plainly(path, tmp_path / "plain")
    assert_array_equal(genotypes.dosage, calls * (0.75 if "dosages" in name else 1))


@pytest.mark.parametrize("lacking", ["file", "store", "the same file"])
def test_the_caller_does_the_parts_of_workers_that_lack_a_file(
    tmp_path, calls, lacking, small_parts
):
    def elsewhere(function, calls):
        hidden = calls[0][1] if lacking == "store" else path
        hidden.rename(tmp_path / "aside")
        if lacking == "the same file":
            path.write_bytes(b"another machine's")
        results.extend(function(*arguments) for arguments in calls)
        (tmp_path / "aside").replace(hidden)
        return results

    results = []
    bed_reader.to_bed(path := tmp_path / "a.bed", calls)
    with writing.imports_split_by(elsewhere):
        written = store.write_store(open_source(path), tmp_path / "split")
    assert results == [None] * 5
    assert content(written.path) == read_plainly(path, tmp_path / "plain")


class DiesWriting(WorkerPlugin):
    """While the file `doom` exists, a worker that has written a chunk takes it and dies."""

    def __init__(self, doom):
        self.doom = doom

    def setup(self, worker):
        store.chunks_for, writing.CALLS_PER_TASK = lambda n: CHUNKS, 4000
        write = writing._write

        def dying(file, folder, starts):
            write(file, folder, starts[:1])
            with suppress(FileNotFoundError):
                self.doom.unlink()
                Path(folder, f"dosage/c/{starts[0] // CHUNKS[0]}/0.cut.partial").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return write(file, folder, starts)

        writing._write = dying


@pytest.mark.usefixtures("forked")
def test_a_worker_killed_while_importing_changes_nothing(tmp_path, small_parts):
    sweep = dgp.simulate(tmp_path / "data", samples=103, markers=150)
    files = tmp_path / "data/genotypes.bed", tmp_path / "data/phenotypes.csv"
    plain, doom = read_plainly(files[0], tmp_path / "plain"), tmp_path / "doom"

    def disturbed(function, *arguments, **options):
        doom.touch()
        result = function(*arguments, client=client, **options)
        assert not doom.exists()
        return result

    with local_client(2, 10**9) as client:
        client.register_plugin(DiesWriting(doom))
        imported = disturbed(dgp.import_genotypes, files[0], tmp_path / "split")
        model = disturbed(dgp.fit, *files)
        client.wait_for_workers(2)
        results = disturbed(dgp.run, sweep, tmp_path / "out", report=False)
    assert content(imported.path) == plain
    [cached] = (tmp_path / "out/cache/stores").glob("[!.]*")
    assert content(cached) == plain
    assert model.predict().equals(dgp.fit(*files).predict())
    assert_same_results(results, dgp.run(sweep, tmp_path / "calm", report=False))


@pytest.mark.parametrize("n_samples", [1000, 2049, 70_000, 200_000, 10**6, 10**7])
def test_chunks_are_never_tiny(n_samples):
    markers, samples = store.chunks_for(n_samples)
    assert 2e6 <= markers * samples <= 2**23 and markers % 64 == 0
