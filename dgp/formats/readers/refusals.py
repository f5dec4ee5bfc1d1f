"""Formats that have no reader."""

from pathlib import Path

from dgp.errors import InputError
from dgp.formats.files import suffix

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


def refuse_by_name(path: Path) -> None:
    for endings, (kind, way_out) in REFUSED.items():
        if suffix(path) in endings:
            raise InputError(f"{path} is {kind}, which dgp does not read. {way_out}")
