"""A model's folder: `model.json` describes a tree of dataclasses, whose arrays lie beside it.

Nothing is pickled, and only the classes listed here are built, so opening a model runs no code.
Their names and fields are the format: raise FORMAT_VERSION when the meaning of one changes.
"""

import importlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats.files import decoding
from dgp.io.files import read_array, write_array
from dgp.version import __version__

FORMAT = "dgp-model"
FORMAT_VERSION = 2
MANIFEST, ARRAYS, EFFECTS, PLINK_SCORE = "model.json", "arrays", "effects.csv", "plink.score"
CLASSES = {
    "Model": "selection.model",
    "TraitModel": "selection.model",
    "Panel": "selection.panel",
    "OrderedQuantile": "study.transforms",
    "Kernel": "relationships.genomic.kinds",
    "ErrorModel": "solvers.linear.mixed",
    "ResidualInterval": "models.predictors",
    "MarkerPredictor": "models.predictors",
    "KernelPredictor": "models.predictors",
    "MixedPredictor": "methods.mixed.gblup",
    "EnsemblePredictor": "methods.ensemble",
    "CandidatePredictor": "methods.candidates",
    "Averaging": "models.training",
    "AveragedPredictor": "models.training",
    "EffectsPredictor": "methods.bayesian.predictors",
    "SpectralPredictor": "methods.bayesian.gblup",
    "Coding": "methods.neural.deepgs",
    "NetworkPredictor": "methods.neural.deepgs",
}
NO_SKLEARN = (
    "A model with a scikit-learn estimator cannot be saved: it would take a pickle, which runs "
    "code when it is opened. Choose one of dgp's own methods, or predict in the same Python "
    "process: dgp.fit(...).predict(candidates)."
)


def is_model(path: Path) -> bool:
    try:
        return bool(json.loads((path / MANIFEST).read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def check_replaceable(path: Path) -> None:
    """Saving replaces the whole folder, so it may hold nothing but an older model."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_model(path):
        raise InputError(f"{path} already holds something that is not a model. Name a new folder.")
    if others := {own.name for own in path.iterdir()} - {MANIFEST, ARRAYS, EFFECTS, PLINK_SCORE}:
        raise InputError(
            f"Replacing the model in {path} would delete {first_few(sorted(others))}. "
            "Move that away, or name a new folder."
        )


def write_tree(folder: Path, root: Any) -> None:
    arrays: list[np.ndarray] = []
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "dgp_version": __version__}
    text = json.dumps(head | {"model": _encoded(root, arrays)}, indent=1)
    (folder / ARRAYS).mkdir(parents=True)
    (folder / MANIFEST).write_text(text)
    for number, array in enumerate(arrays):
        if array.dtype.kind == "T":
            (folder / ARRAYS / f"{number}.json").write_text(json.dumps(array.tolist()))
        else:
            write_array(folder / ARRAYS / f"{number}.npy", array)


def _encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"text" if value.dtype.kind == "T" else "array": len(arrays) - 1}
    if isinstance(value, tuple | list):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"mapping": {key: _encoded(item, arrays) for key, item in value.items()}}
    name = type(value).__name__
    if name == "RegressorPredictor":
        raise InputError(NO_SKLEARN)
    if type(value).__module__ != f"dgp.{CLASSES.get(name)}":
        raise TypeError(f"{name} is not among the classes of a saved model")
    own = {f.name: _encoded(getattr(value, f.name), arrays) for f in fields(value) if f.init}
    return {"class": name, "fields": own}


def read_tree(folder: Path) -> Any:
    """Arrays are memory-mapped, so those that a task does not use are never read."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist.")
    if (folder / MANIFEST).is_file() and (folder / ARRAYS).is_dir():
        _read_json(folder / MANIFEST)  # a damaged one would pass for another program's
    if not is_model(folder):
        raise InputError(f"{folder} is not the folder of a dgp model. `dgp fit` writes one.")
    with decoding(folder, "a dgp model"):
        manifest = _read_json(folder / MANIFEST)
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written by a newer dgp, in format {manifest['format_version']}; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade dgp to use the model."
            )
        return _decoded(manifest["model"], folder / ARRAYS)


def _read_json(path: Path) -> Any:
    with decoding(path, "a dgp model's text"):
        return json.loads(path.read_bytes())


def _decoded(value: Any, arrays: Path) -> Any:
    match value:
        case list():
            return tuple(_decoded(item, arrays) for item in value)
        case {"array": int(number)}:
            with decoding(path := arrays / f"{number}.npy", "a dgp model's array"):
                return read_array(path)
        case {"text": int(number)}:
            texts = _read_json(arrays / f"{number}.json")
            return np.array(texts, np.dtypes.StringDType())
        case {"mapping": dict(items)}:
            return {key: _decoded(item, arrays) for key, item in items.items()}
        case {"class": str(name), "fields": dict(own)} if name in CLASSES:
            kind = getattr(importlib.import_module(f"dgp.{CLASSES[name]}"), name)
            return kind(**{key: _decoded(item, arrays) for key, item in own.items()})
        case dict():
            raise ValueError(f"it has a part that this dgp does not know: {value!r:.60}")
    return value
