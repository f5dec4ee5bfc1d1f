"""A model's folder: `model.json` holds the state that `schema` describes, less its arrays."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats.files import decoding
from dgp.io.files import read_array, write_array
from dgp.io.spreadsheet import write_csv
from dgp.version import __version__

from .contents import Contents
from .migration import from_format_1
from .schema import FORMAT_VERSION, State, build, state_of

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "dgp-model"
MANIFEST, ARRAYS, EFFECTS, PLINK_SCORE = "model.json", "arrays", "effects.csv", "plink.score"
REGIONS = "regions.csv"
TABLES = ("covariances", "environment_means", "combining_abilities")
FILES = {MANIFEST, ARRAYS, EFFECTS, PLINK_SCORE, REGIONS, *(f"{name}.csv" for name in TABLES)}


def is_model(path: Path) -> bool:
    try:
        return bool(json.loads((path / MANIFEST).read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def check_replaceable(path: Path) -> None:
    """Refuse a folder that holds anything but an older model, since saving replaces it."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_model(path):
        raise InputError(f"{path} already holds something that is not a model. Name a new folder.")
    if others := {file.name for file in path.iterdir()} - FILES:
        raise InputError(
            f"Replacing the model in {path} would delete {first_few(sorted(others))}. "
            "Move that away, or name a new folder."
        )


def write_contents(folder: Path, contents: Contents) -> None:
    arrays: list[np.ndarray] = []
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "dgp_version": __version__}
    text = json.dumps(head | {"model": _with_references(state_of(contents), arrays)}, indent=1)
    (folder / ARRAYS).mkdir(parents=True)
    (folder / MANIFEST).write_text(text)
    for number, array in enumerate(arrays):
        if array.dtype.kind == "T":
            (folder / ARRAYS / f"{number}.json").write_text(json.dumps(array.tolist()))
        else:
            write_array(folder / ARRAYS / f"{number}.npy", array)


def _with_references(state: State, arrays: list[np.ndarray]) -> Any:
    """The state with each array moved to `arrays`, and its number in its place."""
    if isinstance(state, np.ndarray):
        if not (
            places := [k for k, saved in enumerate(arrays) if saved is state]
        ):  # traits share some
            arrays.append(state)
        return {"text" if state.dtype.kind == "T" else "array": [*places, len(arrays) - 1][0]}
    if isinstance(state, list):
        return [_with_references(item, arrays) for item in state]
    if isinstance(state, dict):
        return {key: _with_references(item, arrays) for key, item in state.items()}
    return state


def read_contents(folder: Path) -> Contents:
    """Read a model's folder. Arrays are memory-mapped, so unused ones are never read."""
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
        state = _with_arrays(manifest["model"], folder / ARRAYS)
        contents = build(from_format_1(state) if manifest["format_version"] == 1 else state)
    if not isinstance(contents, Contents):
        raise InputError(f"{folder} is damaged: it describes no model. Copy it again.")
    return contents


def _read_json(path: Path) -> Any:
    with decoding(path, "a dgp model's text"):
        return json.loads(path.read_bytes())


def _with_arrays(tree: Any, arrays: Path) -> Any:
    """The inverse of `_with_references`."""
    match tree:
        case list():
            return [_with_arrays(item, arrays) for item in tree]
        case {"array": int(number)}:
            with decoding(path := arrays / f"{number}.npy", "a dgp model's array"):
                return read_array(path)
        case {"text": int(number)}:
            return np.array(_read_json(arrays / f"{number}.json"), np.dtypes.StringDType())
        case {"mapping": dict(items)}:  # its keys may be the user's, such as a trait called "text"
            return {"mapping": {key: _with_arrays(item, arrays) for key, item in items.items()}}
        case dict():
            return {key: _with_arrays(item, arrays) for key, item in tree.items()}
    return tree


def write_frame(path: Path, frame: "pd.DataFrame") -> None:
    columns = (frame[name].tolist() for name in frame)
    write_csv(path, list(frame), zip(*columns, strict=True))
