"""One cell's rows of each result table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dgp.evaluation.scoring import is_centred
from dgp.io.files import written_whole
from dgp.models.batch import Arrays, Columns, Fit, Prediction
from dgp.models.regions import labelled_regions
from dgp.planning.cells import Cell
from dgp.relationships.population import Population
from dgp.runs.archive import Tables
from dgp.runs.prepared import Prepared
from dgp.runs.tables import COLUMNS, KEYS
from dgp.study.trial import Trial

from .fold import Fold
from .pedigrees import scored_on_genotyped

Scores = Callable[[Prediction], dict[str, float]]


def failure_rows(reason: str) -> Tables:
    return {"failures": pa.table({"reason": [reason]})}


@dataclass
class RowMaker:
    prepared: Prepared
    trial: Trial
    population: Population
    genotyped_fold: Callable[[Cell], Fold]  # the same fold, on the genotyped part

    def of_prediction(
        self, cell: Cell, fold: Fold, prediction: Prediction, route: str, model_size: float | None
    ) -> dict[str, Columns]:
        trial, scored = self.trial, fold.scored(prediction)
        centred = is_centred(trial.responses[cell.trait], cell.transform)
        compared = scored
        if cell.scores_genotyped:
            compared = scored_on_genotyped(trial, fold, self.genotyped_fold(cell), prediction)
        metrics = compared.metrics(with_nrmse=not (centred or fold.family.classes)) | {
            "model_size": np.nan if model_size is None else float(model_size),
            "n_train": len(fold.unaveraged.records),
            "n_test": len(compared.observed),
            "route": route,
        }
        reserved = {*KEYS, *COLUMNS["predictions"], "cell", "tested", "genotyped", "tested_parents"}
        reserved.update(fold.family.class_columns)
        groups = {
            f"{name}_" if name in reserved else name: levels[fold.rows]
            for name, levels in trial.groupings().items()
        }
        if trial.has_repeats:
            metrics["cor_means"] = compared.correlation_of_means()
        if fold.tested is not None:
            tested = np.isin(compared.individual, scored.individual[fold.tested])
            metrics |= compared.metrics_apart(tested)
            groups["tested"] = fold.tested
        if trial.genotyped.any():
            groups["genotyped"] = trial.genotyped[scored.individual]
            metrics |= scored.metrics_apart(groups["genotyped"], "genotyped")
        if trial.pairs is not None:
            trained = trial.pairs[fold.unaveraged.records.individual]
            counts = np.isin(trial.pairs[scored.individual], trained).sum(axis=1)
            metrics |= scored.metrics_of({f"t{count}": counts == count for count in (2, 1, 0)})
            groups["tested_parents"] = counts
        by_trial: dict[str, Columns] = {}
        if trial.environment:
            scores, labels = compared.by_trial(), trial.with_checks.coded[trial.environment][0]
            by_trial["environments"] = scores | {"environment": labels[scores["environment"]]}
        sides = {name: vars(scored)[name] for name in ("observed", "predicted", "lower", "upper")}
        if columns := fold.family.class_columns:
            assert prediction.probabilities is not None
            sides |= dict(zip(columns, prediction.probabilities, strict=True))
        who = {"id": trial.ids[trial.individual[fold.rows]], "record": trial.record[fold.rows]}
        return by_trial | {
            "metrics": {name: [value] for name, value in metrics.items()},
            "moments": {name: [value] for name, value in compared.moments().items()},
            "predictions": who | sides | groups,
        }

    def of_fit(
        self, cell: Cell, fold: Fold, fit: Fit, further: Scores | None = None
    ) -> dict[str, Columns]:
        prediction = fold.predict(fit, self.population)
        tables = self.of_prediction(cell, fold, prediction, fit.route, fit.model_size)
        if further:
            tables["metrics"] = {
                **tables["metrics"],
                **{k: [v] for k, v in further(prediction).items()},
            }
        parameters = fold.parameters(self.trial, fit)
        notes = [*fold.notes, *fit.notes]
        optional: dict[str, Columns | None] = {
            "parameters": {
                "name": list(parameters),
                "value": np.array(list(parameters.values()), float),
                "se": np.array([fit.standard_errors.get(name, np.nan) for name in parameters]),
            },
            **fit.tables,
            "tuning": fit.tuning,
            "diagnostics": fit.diagnostics,
            "effects": fit.effects and {**fit.effects, **self._labels(fit.effects["marker"])},
            "regions": fit.regions and self._regions(fit.regions),
            "notes": {"kind": [n.kind for n in notes], "message": [n.message for n in notes]},
            "traces": fit.traces and {"file": [self._write_traces(cell, fit.traces)]},
        }
        return tables | {name: columns for name, columns in optional.items() if columns}

    @cached_property
    def _marker_labels(self) -> pa.Table:
        genotypes, markers = self.prepared.genotypes(), self.population.markers
        assert genotypes and markers
        names = ("marker_id", "chromosome", "position", "counted_allele")
        columns = {name.removesuffix("_id"): genotypes.read(name).tolist() for name in names}
        return pa.table(columns).take(markers.kept)

    def _labels(self, markers: Any) -> dict[str, pa.ChunkedArray]:
        chosen = self._marker_labels.take(np.asarray(markers, np.int64))
        return dict(zip(chosen.column_names, chosen.columns, strict=True))

    def _regions(self, regions: Columns) -> Columns:
        labels = (self._marker_labels[name] for name in ("marker", "chromosome", "position"))
        columns = labelled_regions(regions, *(label.to_numpy() for label in labels))
        return {name: c.tolist() if c.dtype.kind == "T" else c for name, c in columns.items()}

    def _write_traces(self, cell: Cell, traces: Arrays) -> str:
        """A netCDF file with a `posterior` group, as ArviZ lays one out."""
        import h5py

        path = self.prepared.folder.trace_file(cell.key)
        with (
            written_whole(path) as partial,
            partial.open("w+b") as file,
            h5py.File(file, "w") as out,
        ):
            posterior = out.create_group("posterior", track_order=True)
            shape = next(iter(traces.values())).shape
            for axis, size in zip(("chain", "draw"), shape, strict=True):
                posterior.create_dataset(axis, data=np.arange(size)).make_scale(axis)
            for name, draws in traces.items():
                variable = posterior.create_dataset(self._trace_name(name, posterior), data=draws)
                variable.dims[0].attach_scale(posterior["chain"])
                variable.dims[1].attach_scale(posterior["draw"])
        return path.relative_to(self.prepared.folder.root).as_posix()

    def _trace_name(self, name: str, taken: Any) -> str:
        kind, _, marker = name.partition(":")
        if kind != "effect" or not marker.isdigit():
            return name
        label = f"effect:{self._marker_labels['marker'][int(marker)]}".replace("/", "_")
        return f"{label}#{marker}" if label in taken else label


def as_tables(columns_by_table: Mapping[str, Columns]) -> dict[str, pa.Table]:
    """Arrow tables, with NaN as null. Those with no rows are left out."""
    tables = {
        name: pa.table(
            {
                key: values
                if isinstance(values, pa.ChunkedArray)
                else pa.array(values, from_pandas=True, type=_float_type(values))
                for key, values in columns.items()
            }
        )
        for name, columns in columns_by_table.items()
    }
    return {name: table for name, table in tables.items() if len(table)}


def _float_type(values: Any) -> pa.DataType | None:
    """A column of NaN alone would otherwise have no type."""
    return pa.float64() if np.asarray(values).dtype.kind == "f" else None
