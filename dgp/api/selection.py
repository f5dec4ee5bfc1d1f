"""`dgp.fit` and `dgp.load_model`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgp.cluster import open_executor
from dgp.devices import Device
from dgp.errors import InputError, first_few
from dgp.formats import Frame, with_frames
from dgp.io.files import local_output
from dgp.methods.registry import make_method
from dgp.notices import inform, warn
from dgp.runs.folder import RunFolder
from dgp.runs.prepared import Prepared
from dgp.runs.results import Results, load_results
from dgp.selection.fitting import fit_model
from dgp.selection.folder import check_replaceable
from dgp.selection.model import Model, load_model
from dgp.selection.schema import NO_SKLEARN
from dgp.selection.winners import can_be_saved, winners
from dgp.study.cached import with_copies
from dgp.study.catalog import make_dataset
from dgp.study.dataset import RELATING_KEYS, Dataset
from dgp.study.locations import IN_MEMORY

if TYPE_CHECKING:
    import pandas as pd

    from dgp.genotypes.store import Genotypes

    from .genotypes import Files

__all__ = ["fit", "load_model"]
# What a warning calls each input.
INPUTS = {
    "genotypes": "genotypes",
    "phenotypes": "phenotypes",
    "relationship": "relationships",
    "pedigree": "parents",
}


def fit(
    genotypes: Files | Genotypes | None = None,
    phenotypes: str | Path | pd.DataFrame | pd.Series | None = None,
    trait: str | Sequence[str] | None = None,
    method: Any = None,
    *,
    relationship: str | Path | pd.DataFrame | None = None,
    pedigree: str | Path | pd.DataFrame | None = None,
    dataset: str | None = None,
    from_run: str | Path | Results | None = None,
    output: str | Path | None = None,
    seed: int | None = None,
    reliabilities: bool = True,
    client: Any = None,
    cluster: str | Path = "threads",
    workers: int | None = None,
    memory: str | int | None = None,
    device: str = "cpu",
    **keys: Any,
) -> Model:
    """Train a model on all the records, to rank candidates or the individuals themselves.

    Parameters
    ----------
    genotypes, phenotypes : str, Path or pandas.DataFrame
        They are joined by ID.
    trait : str or list of str, optional
        By default, every numeric column that has no other role.
    method : str, mapping or estimator, default="gblup"
        A name, or an entry as in a sweep's `methods`.
    relationship : str, Path or pandas.DataFrame, optional
        A labelled relationship matrix, beside the genotypes or in their place. A method reads it
        as in `dgp.run`, and its model then ranks everyone in the matrix and no one else.
    pedigree : str, Path or pandas.DataFrame, optional
        A table of ID, sire and dam, beside the genotypes or in their place. gblup then uses the
        records of individuals without genotypes too, and ranks everyone in it.
    dataset : str, optional
        A name from the catalog, in place of the files.
    from_run : Results, str or Path, optional
        A finished run, to refit each trait's best method. `dataset` and `method` then choose among
        the run's own.
    output : str or Path, optional
        A folder to save the model in.
    seed : int, optional
        Fixes every random draw; by default 1, or the run's.
    reliabilities : bool
        False spares a mixed model of over 8,192 individuals the simulation that gives them, which
        is most of its time.
    client, cluster, workers, memory
        Where to run, as for `dgp.run`.
    device : str
        "cuda" trains networks on a GPU.
    **keys
        Any other key of a data set, such as `covariates`, `weights`, `transform` or `qc`.

    Returns
    -------
    Model
        A trait that cannot be fitted is left out of it, with a warning.

    Raises
    ------
    InputError
        For bad input.

    Examples
    --------
    >>> model = dgp.fit("lines.vcf.gz", "trial.csv", "yield", covariates=["site"])
    >>> tested_lines = model.predict()
    >>> candidates = model.predict("candidates.vcf.gz")
    >>> model.save("yield.model")
    """
    if seed is not None and seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    chosen_device = Device(device)
    if client is None and cluster in ("threads", "local"):
        chosen_device.check()
    if output is not None:
        check_replaceable(local_output(output))
    trait = keys.pop("traits", trait)
    traits = [trait] if isinstance(trait, str | int) else list(trait if trait is not None else ())
    files = {"genotypes": genotypes, "phenotypes": phenotypes, "relationship": relationship}
    files["pedigree"] = pedigree
    keys |= {key: given for key, given in files.items() if given is not None}
    with open_executor(cluster, workers, client, memory, device) as executor:
        train = partial(fit_model, executor=executor, device=device, reliabilities=reliabilities)
        if from_run is not None:
            if keys:
                raise InputError(
                    "A run names its own data, covariates and quality control, so leave out "
                    f"{first_few(keys)}."
                )
            model = _refit(from_run, dataset, traits, method, seed, train)
        else:
            chosen = make_method("gblup" if method is None else method)
            if output is not None and not can_be_saved(chosen):
                raise InputError(NO_SKLEARN)
            entry = _entry(dataset, keys | ({"traits": traits} if traits else {}))
            model = train(entry, chosen, 1 if seed is None else seed)
    if output is not None:
        model.save(output)
    return model


def _entry(name: str | None, keys: dict[str, Any]) -> Dataset:
    if name is None and not ("phenotypes" in keys and set(RELATING_KEYS) & set(keys)):
        raise InputError(
            "Say what to fit: --phenotypes with --genotypes, --pedigree or --relationship, "
            "--dataset NAME, or --from-run FOLDER."
        )
    keys = with_frames(keys)
    if not isinstance(keys.get("phenotypes", ""), str | os.PathLike | Frame):
        raise InputError("The phenotypes must be a file, or a pandas table that has the IDs.")
    return make_dataset(({"name": name} if name else {}) | keys, Path.cwd())


def _refit(
    run: str | Path | Results,
    dataset: str | None,
    traits: list[str],
    label: Any,
    seed: int | None,
    train: Callable[..., Model],
) -> Model:
    if not isinstance(label, str | None):
        raise InputError("A run's methods have their own parameters: name one by its label alone.")
    results = run if isinstance(run, Results) else load_results(run)
    best = winners(results, dataset, traits, label)
    entry = with_copies(best.dataset, RunFolder(results.path).stores, best.inputs)
    if IN_MEMORY in entry.locations("relationship"):
        entry = entry.model_copy(update=with_frames({"relationship": _kept_matrix(results, entry)}))
    model = train(entry, best.methods, best.seed if seed is None else seed)
    for key, plural in INPUTS.items():
        now = model.provenance["inputs"].get(key)
        if best.inputs.get(key, now) != now and IN_MEMORY not in best.dataset.locations(key):
            warn(f"The {plural} have changed since the run. The model has them as they are now.")
    return model


def _kept_matrix(results: Results, dataset: Dataset) -> pd.DataFrame:
    """A relationship matrix that was given as a pandas table, from the run's cache."""
    import pandas as pd

    entry = results.manifest["datasets"][dataset.name]
    prepared = Prepared.from_entry(RunFolder(results.path), dataset.name, entry)
    if (matrix := prepared.kernel("supplied")).missing():
        raise InputError(
            "The run's relationship matrix was a pandas table, and its cache has no copy. "
            "Run it again, or give the tables to `fit`."
        )
    inform(
        "The run's relationship matrix was a pandas table, and it kept only the individuals that "
        "have records. To rank the others too, give the tables to `fit`."
    )
    ids = prepared.records()[0].ids
    return pd.DataFrame(matrix.load(), ids, ids)
