"""The calibration, accuracy and coverage of the Bayesian models.

    python scripts/validation/bayesian.py DATA [STUDY ...]

DATA holds a folder for each public data set, and has the reference programs' answers beside it in
`reference`. Each study prints its figures. The exit status is 1 if a target is missed.
"""

import resource
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import Claims, correlations, main, public, run

import dgp
from dgp.evaluation.likelihoods import class_scores

BGLR = {
    "bayesa": "BayesA",
    "bayesb": "BayesB",
    "bayesc": "BayesC",
    "bayesian_lasso": "BL",
    "bayesian_gblup": "RKHS",
}
MODELS = [*BGLR, "bayesr", "spike_slab", "bslmm"]
SELECTING = ["bayesb", "spike_slab", "bslmm"]


def joint(data: Path, output: Path) -> Claims:
    """The joint-distribution test of each marker sampler, with 64,000 replicates.

    One of so many p-values may be small by chance. Such a test is carried on to four times the
    replicates, which dilutes a chance and sharpens a fault.
    """
    sys.path.append(str(Path(__file__).parents[2]))
    from tests.gibbs_support import PRIORS, joint_test

    for (name, prior), classes in product(PRIORS.items(), (False, True)):
        for rounds in 4000, 16_000:
            found = joint_test(prior, rounds, iterations=48, seed=1, classes=classes)
            if (least := min(found.values())) > 1e-4:
                break
        where = f"{name}{', of classes' * classes}, {16 * rounds:,} replicates"
        yield f"{where}: the least of {len(found)} p-values is {least:.4f}", least > 1e-4


def convergence(results: Any) -> None:
    diagnostics, notes = results.read("diagnostics"), results.read("notes")
    main = diagnostics[~diagnostics.quantity.str.startswith("effects")]
    table = main.groupby("method").agg(largest_rhat=("rhat", "max"), least_ess=("ess", "min"))
    flagged = notes.query("kind == 'not_converged'").groupby("method").size()
    table["flagged"] = flagged.reindex(table.index, fill_value=0)
    table["fits"] = results.read("metrics").groupby("method").size()
    print(table.round(3).to_string())


def wheat(data: Path, output: Path) -> Claims:
    """Wheat, 5 folds and 4 traits, with default settings."""
    results = run(output, [public(data, "wheat", folds=data / "wheat/folds5.csv")], MODELS)
    correlations(results)
    convergence(results)
    records = results.read("predictions")
    inside = records.observed.between(records.lower, records.upper)
    for method, share in inside.groupby(records.method).mean().items():
        yield f"{method}: 90% intervals cover {share:.1%}", 0.87 <= share <= 0.93
    reference = data.parent / "reference"
    theirs = pd.read_csv(reference / "wheat_fold5_bglr_predictions.csv", dtype={"id": str})
    posterior = pd.read_csv(reference / "wheat_fold5_bglr_posterior.csv", index_col=[1, 2]).var_e
    variances = results.read("parameters").query("trait == 'W1' and name == 'var_e'")
    for method, peer in BGLR.items():
        ours = records[(records.method == method) & (records.trait == "W1")].set_index("id")
        r = ours.predicted.corr(theirs.set_index("id")[peer])
        own = variances[variances.method == method].set_index("fold").value
        gap = (own / posterior[peer] - 1).abs().max()
        yield f"{method}: r {r:.4f} with BGLR, var_e within {gap:.1%}", r >= 0.995 and gap < 0.03


def mice(data: Path, output: Path) -> Claims:
    """Mice ALP, 5 folds, with default settings."""
    dataset = public(data, "mice", traits=["ALP"], folds=data / "mice/folds5.csv")
    results = run(output, [dataset], ["gblup", *MODELS])
    finished = correlations(results).bayesian_lasso.notna().all()
    convergence(results)
    yield "the Bayesian LASSO finishes", finished
    theirs = pd.read_csv(data.parent / "reference/mice_alp_fold1_predictions.csv", index_col=0)
    ours = results.read("predictions").pivot_table("predicted", "id", "method")
    for method, peer in ("bayesb", "BayesB"), ("bayesc", "BayesC"), ("bslmm", "BSLMM"):
        r = ours[method].corr(theirs[peer])
        yield f"{method}: r {r:.4f} with {'GEMMA' if peer == 'BSLMM' else 'BGLR'}", r >= 0.99


def loci(data: Path, output: Path) -> Claims:
    """1,000 × 5,000 simulated, with 3 loci that hold 70% of the genetic variance."""
    folder = output / "population"
    dgp.simulate(folder, samples=1000, markers=5000, major_loci=3, major_share=0.7)
    dataset = {"genotypes": folder / "genotypes.bed", "phenotypes": folder / "phenotypes.csv"}
    results = run(output / "run", [dataset | {"traits": ["trait1"]}], ["gblup", *SELECTING])
    table = correlations(results).mean()
    convergence(results)
    major = pd.read_csv(folder / "qtl.csv").query("kind == 'major'").marker
    inclusion = results.read("effects").pivot_table("inclusion", "marker", "method")
    for method in SELECTING:
        yield f"{method} beats gblup", table[method] > table["gblup"]
        found, rest = inclusion[method][major], inclusion[method].drop(major)
        figures = f"{found.min():.2f} to {found.max():.2f} at the loci"
        figures += f"; elsewhere {rest.mean():.4f} on average and at most {rest.max():.2f}"
        yield f"{method}: inclusion {figures}", found.min() > rest.max()


def classes(data: Path, output: Path) -> Claims:
    """Rice and salmon classes, 5 folds, beside BGLR's threshold model."""
    same = {"method": "bayesian_gblup", "explained": 0.5, "label": "BGLR's prior"}
    for name, trait in ("rice_zhao", "awn"), ("rice_zhao", "blast_class"), ("salmon", "gill_class"):
        theirs = pd.read_csv(data.parent / f"reference/pedigrees/{name}_categorical.csv.gz")
        theirs = theirs[(theirs.trait == trait) & (theirs.method == "bglr")].set_index("id")
        keys = {key: data / name / f"{key}.csv.gz" for key in ("genotypes", "phenotypes", "folds")}
        keys |= {"traits": [trait], "types": {trait: theirs.kind.iloc[0]}}
        results = run(output / trait, [keys], [same, *MODELS])
        convergence(results)
        position, peer = np.unique(theirs.y, return_inverse=True)[1], theirs.filter(regex=r"p\d")
        peer = peer.dropna(axis=1).to_numpy()
        wanted, shares = class_scores(position, peer), np.bincount(position) / len(position)
        for method, rows in results.read("predictions").groupby("method"):
            rows = rows.set_index("id").loc[theirs.index]
            ours = rows.filter(regex="^p_").to_numpy()
            ours = ours if ours.size else np.column_stack([1 - rows.predicted, rows.predicted])
            found, off = class_scores(position, ours), np.abs(ours.mean(axis=0) - shares).max()
            loss, area = (found[score] - wanted[score] for score in ("log_loss", "auc"))
            figures = (
                f"log-loss {loss:+.4f} and AUC {area:+.4f} from BGLR's, shares within {off:.3f}"
            )
            yield f"{trait}, {method}: {figures}", max(loss, -area) < 0.01 and off < 0.02
            if method == same["label"]:
                gap = np.abs(ours - peer).mean()
                r = min(np.corrcoef(a, b)[0, 1] for a, b in zip(ours.T, peer.T, strict=True))
                yield f"{trait}: a mean gap of {gap:.4f}, and r {r:.4f}", gap < 0.02 and r > 0.99


def prevalence(data: Path, output: Path) -> Claims:
    """20 binary traits on 3,000 × 500 simulated, with a liability heritability of 0.4, 2 folds."""
    folder = output / "population"
    dgp.simulate(folder, samples=3000, markers=500, traits=20, heritability=0.4)
    values = pd.read_csv(folder / "phenotypes.csv", index_col="id").filter(like="trait")
    short = {"chains": 1, "iterations": 2500, "burn_in": 500}
    methods = [{"method": name, **short} for name in ("bayesian_gblup", "bayesb")]
    for share in 0.05, 0.3:
        (values > values.quantile(1 - share)).astype(int).to_csv(path := folder / f"{share}.csv")
        dataset = {"genotypes": folder / "genotypes.bed", "phenotypes": path}
        results = run(output / str(share), [dataset], methods, folds=2)
        estimates = results.read("parameters").query("name == 'heritability'")
        for method, rows in results.read("predictions").groupby("method"):
            found = estimates.value[estimates.method == method].mean()
            tenths = rows.groupby(pd.qcut(rows.predicted, 10), observed=True)
            gap = (tenths["predicted"].mean() - tenths["observed"].mean()).abs().max()
            figures = f"heritability {found:.3f}, and each tenth calibrated within {gap:.3f}"
            yield f"{share:.0%}, {method}: {figures}", abs(found - 0.4) < 0.05 and gap < 0.02


def memory(data: Path, output: Path) -> Claims:
    """BayesB on 5,024 × 42,551 simulated, with 16 chains."""
    folder = output / "population"
    dgp.simulate(folder, samples=5024, markers=42551)
    command = [sys.executable, "-m", "dgp", "fit", "--method", "bayesb", "--workers", "1"]
    command += [f"--genotypes={folder}/genotypes.bed", f"--phenotypes={folder}/phenotypes.csv"]
    command += ["--trait=trait1", "--set=chains=16", "--set=burn_in=50"]
    for iterations in 600, 1200:
        model = output / str(iterations)
        subprocess.run([*command, f"--set=iterations={iterations}", "-o", model], check=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        yield f"{peak:.2f} GB at most, up to {iterations} iterations", peak < 2


if __name__ == "__main__":
    sys.exit(main(__doc__, joint, wheat, mice, loci, classes, prevalence, memory))
