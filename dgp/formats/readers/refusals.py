"""Formats that have no reader."""

from pathlib import Path

from dgp.errors import InputError
from dgp.formats.files import suffix
from dgp.formats.labels import DAM_HEADING, SIRE_HEADING, headed, is_marker_heading

MOST_PEDIGREE_COLUMNS = 8

REFUSED = {
    (".bgen", ".gen"): (
        "a BGEN or Oxford gen file",
        "Convert it with: plink2 --bgen FILE ref-first --make-pgen",
    ),
    (".gds",): ("a GDS file", "Export it as VCF with SeqArray's seqGDS2VCF."),
    (".npy", ".npz", ".parquet"): (
        "a NumPy or Parquet file",
        "Save it as CSV or HDF5 with the sample IDs, or give it as a pandas table in Python.",
    ),
}


def refuse_pedigree(path: Path, names: list[str]) -> None:
    """Refuse a pedigree given as genotypes or as a matrix. P1 and P2 may be samples, so pass."""
    parents = [name for h in (SIRE_HEADING, DAM_HEADING) for name in headed(names[1:3], h)]
    is_short = len(names) <= MOST_PEDIGREE_COLUMNS and not is_marker_heading(names[0])
    if is_short and len(parents) == 2 and min(map(len, parents)) > 2:
        raise InputError(f"{path} is a pedigree. Give it as `pedigree` (--pedigree).")


def refuse_by_name(path: Path) -> None:
    for endings, (kind, way_out) in REFUSED.items():
        if suffix(path) in endings:
            raise InputError(f"{path} is {kind}, which dgp does not read. {way_out}")
