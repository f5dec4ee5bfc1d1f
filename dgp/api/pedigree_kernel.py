"""A and H among everyone in a pedigree, for `dgp.write_kernel`."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dgp.errors import InputError
from dgp.formats import with_frames
from dgp.genotypes.store import Genotypes
from dgp.io.settings import Settings
from dgp.relationships.genomic.cache import KernelCache
from dgp.relationships.genomic.export import export
from dgp.relationships.genomic.kinds import Kernel, PedigreeKind
from dgp.relationships.pedigree.kinship import Kinship
from dgp.study.ancestry import herd_of
from dgp.study.dataset import BLENDING, Reading
from dgp.study.locations import absolute, located
from dgp.study.pedigree import read_pedigree
from dgp.study.quality import markers_in_use

MOST_INDIVIDUALS = 100_000
BAND = 1024


class PedigreeChoice(Settings):
    kind: PedigreeKind
    blending: float = Field(BLENDING, ge=0, le=1)
    tune: bool = True


def write_pedigree_kernel(
    given: Any,
    store: Genotypes | None,
    choice: PedigreeChoice,
    reading: Reading,
    scratch: Path,
    path: Path,
) -> None:
    is_file = isinstance(given, str | Path)
    file = located(absolute(str(given), Path.cwd()) if is_file else with_frames(given))
    ploidy = store.ploidy if store else reading.ploidy or 2
    pedigree, nobody = read_pedigree(file, reading.read_options(), ploidy), np.array([], str)
    if len(pedigree.ids) > MOST_INDIVIDUALS:
        raise InputError(
            f"The pedigree has {len(pedigree.ids):,} individuals, and a matrix is written for at "
            f"most {MOST_INDIVIDUALS:,}. Fits need none: give them the pedigree itself."
        )
    genotyped, markers = (store.sample_id, markers_in_use(store)) if store else (nobody, None)
    herd = herd_of(pedigree, nobody, genotyped, markers, choice.blending, choice.tune)
    whole = Kinship(herd.ancestry, markers).whole(choice.kind)
    cache, everyone = KernelCache(scratch / "tiles", whole.size, BAND), np.arange(whole.size)
    for i, rows in enumerate(cache.spans):
        band = whole.between(everyone[rows], everyone[: rows.stop])
        for j, columns in enumerate(cache.spans[: i + 1]):
            cache.write(i, j, np.ascontiguousarray(band[:, columns]))
    export(cache, Kernel(choice.kind), herd.pedigree.ids, path)
