"""A run's folder: where everything is, and who may write there."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dgp.errors import Corrupted, InputError
from dgp.io.files import (
    PARTIAL,
    check_reachable,
    files_in,
    is_remote,
    read_changing,
    remove,
    write_text,
)
from dgp.io.fingerprints import fingerprint
from dgp.io.redaction import without_credentials
from dgp.version import __version__

from .lease import ENDING, Lease

FORMAT = "dgp-run"
FORMAT_VERSION = 1


def file_name(name: str) -> str:
    """A user's name made safe for any file system, and still distinct from other names."""
    plain = re.sub(r"[^a-z0-9]+", "_", name.lower())[:60].strip("_")
    return name if plain == name else f"{plain or 'data'}-{fingerprint(name)[:6]}"


@dataclass(frozen=True)
class RunFolder:
    """The paths in a run's folder. `run` names the run that is fitting there now."""

    root: Path
    run: str = field(default="", kw_only=True)  # a name for the one run that is fitting there

    @property
    def manifest_file(self) -> Path:
        return self.root / "run.json"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def stores(self) -> Path:
        return self.cache / "stores"

    @property
    def running(self) -> Path:
        return self.cache / "running"

    @property
    def permit(self) -> Path:
        """A file that tasks look for. This run or the next removes it to make them stop."""
        return self.running / self.run

    def kernel(self, population: str, base: str) -> Path:
        return self.cache / "kernels" / f"{population}-{base}"

    def population_file(self, population: str) -> Path:
        return self.cache / "populations" / f"{population}.npz"

    def trial_file(self, trial: str) -> Path:
        return self.cache / "trials" / f"{trial}.npz"

    def plan_file(self, plan: str) -> Path:
        return self.cache / "plans" / f"{plan}.json"

    def write_plan(self, content: Any) -> str:
        """Save a JSON value under its fingerprint, and return that name."""
        write_text(self.plan_file(name := fingerprint(content)), json.dumps(content))
        return name

    def read_plan(self, plan: str) -> Any:
        """Read a plan, and check it against its name, which is the fingerprint of its content."""
        with suppress(ValueError):
            if fingerprint(content := json.loads(self.plan_file(plan).read_bytes())) == plan:
                return content
        raise Corrupted(self.plan_file(plan))

    def cells(self, dataset: str) -> Path:
        return self.cache / "cells" / file_name(dataset)

    def part_file(self, cell: str, part: int) -> Path:
        return self.cache / "parts" / f"{cell}-{part}.npz"

    def checkpoint_file(self, cell: str, part: int) -> Path:
        return self.cache / "checkpoints" / f"{cell}-{part}.npz"

    def trace_file(self, cell: str) -> Path:
        return self.root / "chains" / f"{cell}.nc"

    def table_file(self, table: str, dataset: str) -> Path:
        return self.root / table / f"{file_name(dataset)}.parquet"

    def manifest(self) -> dict[str, Any]:
        check_reachable(self.root)
        try:
            manifest = json.loads(read_changing(self.manifest_file))
        except (OSError, ValueError) as error:
            if isinstance(error, ValueError) and (self.cache / "plans").exists():
                raise Corrupted(self.manifest_file) from None
            manifest = None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise InputError(f"{self.root} is not the folder of a dgp run.")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.root} was written by a newer dgp. Upgrade dgp to read it.")
        return manifest

    def write_manifest(self, **content: Any) -> None:
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "dgp_version": __version__}
        manifest = _without_credentials(head | content)
        write_text(self.manifest_file, json.dumps(manifest, indent=1, ensure_ascii=False))

    @contextmanager
    def claimed(self) -> Iterator[Lease]:
        """Hold the folder for one run. If it is new and the input is refused, remove it again."""
        self.check_ours()
        made, refused_when_new = self._make(), False
        try:
            with (lease := Lease(self.root)).held():
                if is_new := not self.manifest_file.exists():
                    self.write_manifest(datasets={})
                self._clear_leftovers()
                try:
                    yield lease
                except InputError:
                    if is_new and not (self.cache / "cells").exists():
                        lease.confirm()
                        refused_when_new = True
                        remove(self.cache)
                        remove(self.manifest_file)
                    raise
        finally:
            for folder in made if refused_when_new else ():
                with suppress(OSError):  # it is no longer empty
                    folder.rmdir()

    def _make(self) -> list[Path]:
        """Create the run's folder and its parents, and return those that were new."""
        if is_remote(self.root):
            return []
        made = [folder for folder in (self.root, *self.root.parents) if not folder.exists()]
        self.root.mkdir(parents=True, exist_ok=True)
        return made

    def _clear_leftovers(self) -> None:
        remove(self.running)
        for leftover in [] if is_remote(self.root) else list(self.root.rglob(f".*{PARTIAL}")):
            if ENDING not in leftover.name:
                remove(leftover)

    def check_ours(self) -> None:
        """Refuse a folder that holds anything but a run."""
        check_reachable(self.root)
        # Listed first: a run that starts meanwhile writes its manifest before anything else.
        foreign = [p for p in files_in(self.root, "") if p.suffix not in (ENDING, PARTIAL)]
        if self.manifest_file.exists():
            with suppress(Corrupted):  # each run writes it anew
                self.manifest()
        elif foreign or self.root.is_file():
            raise InputError(
                f"{self.root} already holds something that is not a dgp run. "
                "Name a new or an empty folder."
            )


@dataclass(frozen=True)
class DryFolder(RunFolder):
    """Scratch space for a dry run, which sees what `real` has finished and writes nothing there."""

    real: RunFolder

    def borrow_stores(self) -> None:
        """Link to the real run's sound stores, so that the dry run need not import them again."""
        from dgp.genotypes.store import is_sound, link_store

        self.stores.mkdir(parents=True)
        for store in [] if is_remote(self.real.root) else files_in(self.real.stores, ".zarr"):
            if is_sound(store):
                link_store(self.stores / store.name, store)

    def cells(self, dataset: str) -> Path:
        return self.real.cells(dataset)

    def kernel(self, population: str, base: str) -> Path:
        # Planning writes a supplied matrix, so that goes to scratch. Other kernels are only looked
        # for.
        return (RunFolder(self.root) if base == "supplied" else self.real).kernel(population, base)


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_credentials(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_credentials, value))
    return without_credentials(value) if isinstance(value, str) else value
