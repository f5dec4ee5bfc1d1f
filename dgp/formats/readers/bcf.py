"""BCF, through htslib."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from dgp.errors import InputError
from dgp.formats.files import decoding
from dgp.formats.labels import Marker
from dgp.formats.source import ReadOptions

from .variants import VariantSource, check_complete, total_dosage


def open_variants(path: Path) -> closing[Any]:
    try:
        from cyvcf2 import cyvcf2
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs cyvcf2, which has no Windows build. Convert it to VCF with: "
            "bcftools view -Oz"
        ) from error
    cyvcf2.set_htslib_log_level(0)
    check_complete(path)
    return closing(cyvcf2.VCF(str(path.absolute())))


class Source(VariantSource):
    kind = "BCF"

    def __init__(self, path: Path, options: ReadOptions) -> None:
        with decoding(path, self.kind), open_variants(path) as file:
            formats = (set(record.FORMAT) for record in file if file.samples)
            fields = next((keys for keys in formats if keys & {"GT", "DS"}), set())
            super().__init__(path, file.samples, fields, options)

    def records(self) -> Iterator[tuple[Marker, np.ndarray | None]]:
        with decoding(self.path, self.kind), open_variants(self.path) as file:
            for record in file:
                marker = record.ID or "", record.CHROM, record.POS, ",".join(record.ALT), record.REF
                if self.field not in record.FORMAT:
                    yield marker, None
                elif self.field == "GT":  # the last column is the phase
                    yield marker, self.count(record.genotype.array()[:, :-1])
                else:
                    if "GT" in record.FORMAT:
                        self.count(record.genotype.array()[:, :-1])
                    yield marker, total_dosage(record.format("DS"))


open_source = Source
