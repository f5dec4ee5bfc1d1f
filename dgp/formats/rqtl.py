"""R/qtl's csv and csvr crosses, whose phenotypes precede the markers and have no chromosome."""

import numpy as np

from dgp.formats import labels
from dgp.formats.grid import Grid
from dgp.formats.text import NUMBER, TextTable


def read(text: TextTable) -> Grid | None:
    """The cross as a grid, or None if the table is of another kind."""
    width = len(text.header.names)
    top = [text.header.names, *(a[:width] for line, a in text.head if line > text.header.line)]
    if len(top) < 3 or min(map(len, top[:3])) < 3 or not top[0][0]:
        return None
    upright = not top[1][0] and all(top[1][-2:]) and "H" in {a for row in top[2:] for a in row}
    rotated = not top[0][1] and bool(top[-1][1]) and "H" in top[-1][2:]
    if not (upright or rotated):
        return None
    table = np.array([text.header.names, *(cells for _, cells in text.rows())])
    table = table if upright else table.T
    names, chromosomes = table[0].tolist(), table[1].tolist()
    first = next(at for at, chromosome in enumerate(chromosomes) if chromosome)
    has_positions = not table[2, 0] and NUMBER.fullmatch(table[2, first])
    samples = table[3:] if has_positions else table[2:]
    ids = [samples[:, at].tolist() for at in range(first) if labels.plain(names[at]) == "id"]
    return Grid.of_array(
        text.path,
        "R/qtl cross",
        samples[:, first:],
        rows=ids[0] if ids else None,
        columns=names[first:],
        orientation="samples",
        # Its positions are centimorgans, not base pairs.
        markers=lambda: [
            (names[at], chromosomes[at], 0, "", "") for at in range(first, len(names))
        ],
    )
