"""What the three reproductions share: their options, their data, and running their sweeps."""

import argparse
import logging
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

import dgp
from dgp.io.files import cache_folder

HERE = Path(__file__).parent
BUILT_IN = ("wheat", "backcross")
SHORT_CHAIN = {"chains": 1, "iterations": 1500, "burn_in": 500}
FILES = {
    "genotypes": ("*.bed", "genotypes.*"),
    "phenotypes": ("phenotypes.*",),
    "relationship": ("relationship.*", "*_AL.RData"),
    "folds": ("folds.csv",),
}


def options(description: str | None, paper: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--data", type=Path, help="holds a folder per data set; without it, the catalog is used")
    add("-o", "--output", type=Path, default=Path(f"{paper}-paper"), help="the run's folder")
    add("--quick", action="store_true", help="one chain of 1,500 iterations, and no deepgs")
    add("--repeats", type=int, help="of the folds, where they are drawn")
    add("--cluster", default="threads", help="as for dgp run")
    add("--workers", type=int, help="as for dgp run")
    chosen = parser.parse_args()
    if chosen.data and not chosen.data.is_dir():
        parser.error(f"{chosen.data} is not a folder")
    logging.basicConfig(format="%(message)s")
    return chosen


def local_dataset(data: Path | None, name: str, *keys: str) -> dict[str, Any] | None:
    """The files in `data`/`name`: the genotypes, the phenotypes, and those of `keys`."""
    if not data or not (folder := data.absolute() / name).is_dir():
        return None
    entry = {"name": name}
    for key in ("genotypes", "phenotypes", *keys):
        if found := [path for pattern in FILES[key] for path in sorted(folder.glob(pattern))]:
            entry[key] = str(found[0])
    if entry.get("relationship", "").endswith(".RData"):
        entry["relationship_matrix"] = "Geno"
    return entry


def fetched_by_hand(data: Path | None, name: str) -> dict[str, Any] | None:
    """From `data`, or from where the catalog asks for it to be saved."""
    found = (local_dataset(folder, name) for folder in (data, cache_folder()))
    return next((entry for entry in found if entry and "genotypes" in entry), None)


def sweep_of(paper: str, chosen: argparse.Namespace, *keys: str) -> dict[str, Any]:
    """The paper's sweep. With --data, only its data sets that need no download."""
    sweep = yaml.safe_load((HERE / f"{paper}.yaml").read_text(encoding="utf-8"))
    entries, sweep["datasets"] = sweep["datasets"], []
    for entry in (own if isinstance(own, dict) else {"name": own} for own in entries):
        if local := local_dataset(chosen.data, entry["name"], *keys):
            sweep["datasets"].append(entry | local)
        elif not chosen.data or entry["name"] in BUILT_IN:
            sweep["datasets"].append(entry)
        else:
            print(f"Leaving out {entry['name']}, which has no folder in {chosen.data}.")
    if chosen.repeats and "validation" in sweep:
        sweep["validation"]["repeats"] = chosen.repeats
    if chosen.quick:
        kept = [method for method in sweep["methods"] if method["method"] != "deepgs"]
        sweep["methods"] = [own | SHORT_CHAIN if "chains" in own else own for own in kept]
    return sweep


def run(sweep: dict[str, Any], chosen: argparse.Namespace, output: Path | None = None) -> Any:
    """Without a report: each script writes the one that suits its paper."""
    where = {"cluster": chosen.cluster, "workers": chosen.workers}
    try:
        return dgp.run(sweep, output or chosen.output, report=False, **where)
    except dgp.InputError as error:
        raise SystemExit(f"Error: {error}") from None


def by_method(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.pivot_table(column, ["dataset", "trait"], "method", sort=False)


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    print(f"\n{title}\n{table.round(digits).to_string(na_rep='–')}")


def finish(results: Any, **report: Any) -> int:
    """Print the costs, write the report, and return the exit status."""
    seconds = results.summary().pivot_table("seconds", "dataset", "method", "sum", sort=False)
    show("Seconds of fitting", seconds, 1)
    print(f"\nThe report is {dgp.write_report(results.path, **report)}")
    if failed := len(results.read("failures")):
        print(f"{failed} cells or data sets failed: the report gives the reasons.")
    return int(failed > 0)
