"""Where outputs go, what is said of URLs, and what fingerprints tell apart."""

import os

import numpy as np
import pytest

import dgp
from dgp.io.files import write_text, written_whole
from dgp.io.fingerprints import fingerprint
from dgp.io.redaction import without_credentials, without_secrets


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "ranked")
        assert reader.read() == "ranked" and pipe.is_fifo()


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_an_output_goes_where_its_link_points(tmp_path):
    (tmp_path / "file").write_text("old")
    (tmp_path / "folder").mkdir()
    for name in "file", "folder":
        (tmp_path / f"to_{name}").symlink_to(tmp_path / name)
    write_text(tmp_path / "to_file", "new")
    with written_whole(tmp_path / "to_folder") as partial:
        partial.mkdir()
        (partial / "inside").write_text("new")
    assert (tmp_path / "file").read_text() == (tmp_path / "folder/inside").read_text() == "new"


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("http://host:8080/a@b/c.csv", "http://host:8080/a@b/c.csv"),
        ("s3://KEY:12/ab@bucket/run", "s3://bucket/run"),
        ("https://me:a@b@host:8080/c.csv?sig='x'y", "https://host:8080/c.csv"),
    ],
)
def test_a_url_loses_the_same_secrets_alone_and_in_a_message(url, clean):
    assert without_secrets(url) == clean
    assert without_credentials(f"Is '{url}' me@home?") == f"Is '{clean}' me@home?"


@pytest.mark.parametrize("dtype", [str, object, np.dtypes.StringDType()])
def test_arrays_of_text_are_fingerprinted_by_their_text(dtype):
    first, again, other = (fingerprint(np.array([letter * 30], dtype)) for letter in "aab")
    assert first == again != other


WRITERS = {
    "simulate": lambda data, to: dgp.simulate(to, samples=20, markers=30),
    "write_kernel": lambda data, to: dgp.write_kernel(data[0], to),
    "choose": lambda data, to: dgp.choose(data[0], to, size=5),
    "fit": lambda data, to: dgp.fit(*data, "height", output=to),
    "save": lambda data, to: dgp.fit(*data, "height").save(to),
    "predict": lambda data, to: dgp.predict(dgp.fit(*data, "height"), output=to),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_home_is_expanded_and_a_url_is_not_taken_for_a_folder(write, study, monkeypatch):
    (here := study.folder / "here").mkdir()
    monkeypatch.chdir(here)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(study.folder))
    data = "~/genotypes.csv", "~/phenotypes.csv"
    write(data, "~/out.csv")
    with pytest.raises(dgp.InputError, match=r"memory://bucket/out\.csv is a URL"):
        write(data, "memory://bucket/out.csv")
    assert (study.folder / "out.csv").exists() and not any(here.iterdir())
