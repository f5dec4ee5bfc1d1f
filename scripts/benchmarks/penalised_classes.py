"""Ridge and the lasso on a binary trait and a count, with the same folds and 10 inner ones."""

from collections.abc import Iterator
from itertools import product

from .harness import Bench, Row, fastest
from .linear import reported_seconds

TRAITS = [
    ("rice_zhao", "awn", "binary", "binomial"),
    ("mice_do", "transitions", "count", "poisson"),
]


def penalised_classes(bench: Bench) -> Iterator[Row]:
    for (name, trait, kind, family), (alpha, method) in product(
        TRAITS, enumerate(["ridge", "lasso"])
    ):
        folder = bench.public_data(name)
        files = {key: str(folder / f"{key}.csv.gz") for key in ("genotypes", "phenotypes", "folds")}
        dataset = files | {"traits": [trait], "types": {trait: kind}}
        ours = fastest(
            bench.sweep({"datasets": [dataset], "methods": [method]})[0] for _ in range(3)
        )
        peer = bench.rscript("peers/penalised_glmnet.R", folder, trait, family, alpha).output
        work, note = f"`{method}`, {kind}, {name}, 5 × 10 folds", "dgp's time includes its start-up"
        yield Row(work, "`cv.glmnet`", reported_seconds(peer), ours.seconds, 1, note)


BENCHMARKS = [penalised_classes]
