import base64
import gzip
import hashlib
import logging
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.formats import read_matrix
from dgp.study import downloads
from dgp.study.catalog import catalog, make_dataset
from dgp.study.downloads import download
from dgp.study.loading import load
from dgp.study.locations import local_path
from dgp.study.splits import read_splits
from tests.support import assert_same_results


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server = self.server
        body = server.files.get(self.path.partition("?")[0].rpartition("/")[2])
        if body is None or self.headers["Authorization"] != server.authorization:
            self.send_error(404 if body is None else 401)
            return None
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        return body

    def do_GET(self):
        if body := self.do_HEAD():
            self.server.sent += 1
            self.wfile.write(self.server.damage(body))

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DGP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache, monkeypatch):
    """Serves its `files` on the loopback interface."""
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.sent, server.authorization, server.damage = {}, 0, None, bytes
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def pinned(server, name):
    return f"{server.url}/{name}#sha256={hashlib.sha256(server.files[name]).hexdigest()}"


def kept(cache):
    return [a.name for a in cache.rglob("*") if a.is_file() and a.suffix != ".lock"]


def test_a_pinned_file_is_fetched_once_and_again_if_its_copy_rots(server, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "dgp")
    monkeypatch.setattr(downloads, "SECONDS_BETWEEN_REPORTS", -1)
    server.files["a.csv"] = content = bytes(3_000_000)
    url = pinned(server, "a.csv")
    assert local_path(url).read_bytes() == content and "1.0 of 3.0 MB" in caplog.text
    local_path(url).write_bytes(b"rot")
    assert server.sent == 1
    assert local_path(url).read_bytes() == content and server.sent == 2


def test_an_unpinned_file_follows_its_source_and_outlives_it(server, caplog):
    server.files["a.csv"], url = b"old", f"{server.url}/a.csv"
    assert local_path(url).read_bytes() == local_path(url).read_bytes() == b"old"
    assert server.sent == 1
    server.files["a.csv"] = b"new"
    assert local_path(url).read_bytes() == b"new"
    server.files.clear()
    assert local_path(url).read_bytes() == b"new" and "downloaded earlier" in caplog.text


@pytest.mark.parametrize(
    "pin, damage, message",
    [
        (False, lambda body: body[:100], "truncated at 100 of"),
        (False, lambda body: body[:200] + bytes(50) + body[250:], "truncated or corrupted"),
        (True, lambda body: body[::-1], "checksum"),
    ],
)
def test_a_damaged_download_leaves_nothing(server, cache, study, pin, damage, message):
    server.files["g.csv.gz"] = gzip.compress((study.folder / "genotypes.csv").read_bytes())
    url = pinned(server, "g.csv.gz") if pin else f"{server.url}/g.csv.gz"
    server.damage = damage
    with pytest.raises(dgp.InputError, match=message):
        study.run(genotypes=url)
    assert not kept(cache)
    server.damage = bytes
    assert dgp.open_genotypes(url).n_samples == 80


def test_credentials_are_used_and_never_written(server, cache, study, caplog):
    caplog.set_level(logging.INFO, "dgp")
    server.files["genotypes.csv"] = (study.folder / "genotypes.csv").read_bytes()
    server.authorization = "Basic " + base64.b64encode(b"me:sesame@1").decode()
    url = server.url.replace("//", "//me:sesame%401@") + "/genotypes.csv?token=sesame2"
    assert_same_results(study.run("web", genotypes=url), study.run("local"))
    said = [caplog.text, repr(make_dataset(study.dataset(genotypes=url), study.folder))]
    shutil.rmtree(cache)
    for wrong in (
        url.replace("%401", ""),
        url.replace("%401", "@sesame"),
        url.replace("%401", "/sesame"),
        url.replace("genotypes", "no such"),
        url.replace("genotypes.csv", "store.zarr"),
        {"url": url},
    ):
        with pytest.raises(dgp.InputError) as error:
            study.run("web", genotypes=wrong)
        said.append(str(error.value))
    assert "sesame" not in "".join(said)
    for path in study.folder.rglob("*"):
        assert "sesame" not in path.name
        assert path.is_dir() or b"sesame" not in path.read_bytes()


def test_a_bed_file_brings_its_companions(server, tmp_path):
    dgp.simulate(tmp_path / "sim", samples=20, markers=30)
    server.files = {path.name: path.read_bytes() for path in (tmp_path / "sim").iterdir()}
    remote = dgp.open_genotypes(pinned(server, "genotypes.bed"))
    assert_array_equal(remote.calls[:], dgp.open_genotypes(tmp_path / "sim/genotypes").calls[:])


def test_a_ped_file_and_a_grm_bring_their_companions(server):
    server.files = {"a.ped": b"f a 0 0 1 -9 A G\n", "a.map": b"1 m 0 5\n"}
    server.files |= {"k.grm.bin": b"\0\0\x80\x3f", "k.grm.id": b"f a\n"}
    assert dgp.open_genotypes(f"{server.url}/a.ped").markers["id"].tolist() == ["m"]
    assert read_matrix(download(f"{server.url}/k.grm.bin"))[1].tolist() == [[1]]


def test_other_file_systems_give_files_and_open_stores_in_place(cache, study):
    url = f"memory://{study.folder.name}"
    fsspec.filesystem("memory").put_file(str(study.folder / "phenotypes.csv"), f"{url}/p.csv")
    dgp.import_genotypes(study.folder / "genotypes.csv", f"{url}/g.zarr")
    remote = study.run("remote", genotypes=f"{url}/g.zarr", phenotypes=f"{url}/p.csv")
    assert_same_results(remote, study.run("local"))
    assert sorted(kept(cache)) == [".p.csv.json", "p.csv"]


def served_entry(server, name, shared_data):
    """The catalog's entry, with its checksums, at the loopback server's address."""
    server.files = {a.name: a.read_bytes() for a in shared_data.glob("**/*[_-]*[Lfs].[Rc]*")}
    entry = catalog()[name].model_dump(exclude_unset=True)
    for key, value in entry.items():
        if str(value).startswith("https://"):
            entry[key] = f"{server.url}/{value.rpartition('/')[2]}"
    return entry


@pytest.mark.parametrize("name", ["indica", "groundnut", "maize"])
def test_the_ridge_papers_entries_and_folds_match_their_plain_copies(server, shared_data, name):
    entry = served_entry(server, name, shared_data) | {"folds": "published"}
    if name == "indica":
        entry["genotypes"] = None  # its markers are slow to read, and laid out like groundnut's
    data = load(make_dataset(entry, shared_data), local_path("cache:stores"))
    expected = read_splits(shared_data / name / "folds.csv", data.trial)
    assert_array_equal(read_splits(data.folds, data.trial).folds, expected.folds)
    assert server.sent == 2 and (data.markers is not None) == (name == "groundnut")
    assert f"{len(data.trial.ids)} {name}" in entry["description"]


@pytest.mark.parametrize("name", ["japonica", "disease"])
def test_the_entries_without_plain_copies_give_the_papers_accuracy(
    server, shared_data, cache, name
):
    entry = served_entry(server, name, shared_data) | {"folds": "published"}
    if (file := f"{name.title()}_AL.RData") not in server.files:
        pytest.skip(f"{file} is not among the public data")
    results = dgp.run({"datasets": [entry], "methods": ["gblup"]}, cache / "out", report=False)
    sizes = results.manifest["datasets"][name]
    assert entry["description"].startswith(f"{sizes['individuals']} ") and sizes["markers"]
    paper = pd.read_csv(Path(__file__).parents[1] / "reference/ridge_paper_table1.csv")
    both = results.summary().merge(paper[paper.method == "rrBLUP"], on=["dataset", "trait"])
    assert both.trait.tolist() == list(entry["traits"])
    assert_allclose(both.cor_x, both.cor_y, atol=0.0003)


def test_the_rice_entry_pairs_by_position_as_its_plain_copy_does_by_id(server, shared_data, cache):
    folder = shared_data / "rice_imf2"
    plain = {"genotypes": "genotypes.csv.gz", "phenotypes": "phenotypes.csv"}
    entries = served_entry(server, "rice_imf2", shared_data), plain
    ours, theirs = (load(make_dataset(entry, folder), cache) for entry in entries)
    assert_array_equal(ours.markers.centred(), theirs.markers.centred())
    by_individual = [a.trial.responses[:, a.trial.individual.argsort()] for a in (ours, theirs)]
    assert_array_equal(*by_individual)


def test_data_that_users_fetch_say_where_from_and_where_to(cache, study):
    with pytest.raises(dgp.InputError, match=r"dryad\.8f191") as error:
        dgp.run({"datasets": ["sheep"]}, study.folder / "out", report=False)
    (cache / "sheep").mkdir(parents=True)
    for name in "genotypes.csv", "phenotypes.csv":
        assert str(cache / "sheep" / name) in str(error.value)
        shutil.copy(study.folder / name, cache / "sheep")
    assert len(load(catalog()["sheep"], cache).trial.ids) == 80
