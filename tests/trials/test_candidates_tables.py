"""The tables that `dgp predict` takes beside genotypes, as users save them."""

import pandas as pd
import pytest

import dgp
from tests.trials.made_up import Factorial, Lines, compound


@pytest.fixture(scope="module")
def secondary():
    """A model, genotypes, and the candidates' records in two environments."""
    lines = Lines(compound(4, 0.7), compound(4, 0.1), lines=60)
    plots = pd.concat(
        lines.wide[columns].set_axis(["y", "aid"], axis=1).assign(env=env).reset_index()
        for env, columns in (("North", ["E0", "E1"]), ("South", ["E2", "E3"]))
    )
    is_new = plots.id.isin(lines.genotypes.index[:8])
    keys = {"method": "multitrait", "environment": "env", "secondary": ["aid"], "trait": "y"}
    model = dgp.fit(lines.genotypes, plots[~is_new], **keys)
    return model, lines.genotypes[:8], plots[is_new].drop(columns="y").reset_index(drop=True)


def test_the_case_of_the_records_headings_does_not_matter(secondary, caplog):
    model, genotypes, records = secondary
    expected = model.predict(genotypes, phenotypes=records)
    found = model.predict(genotypes, phenotypes=records.rename(columns=str.upper))
    pd.testing.assert_frame_equal(found, expected)
    assert "does not know" not in caplog.text


def test_a_slip_in_an_environments_name_is_pointed_out(secondary, caplog):
    model, genotypes, records = secondary
    model.predict(genotypes, phenotypes=records.replace({"North": "north"}))
    assert "does not know the env 'north'" in caplog.text
    assert "nearly equal values 'North', 'north'" in caplog.text


def test_the_case_of_the_crosses_headings_does_not_matter():
    factorial = Factorial()
    model, crosses = dgp.fit(**factorial.keys(), method="gca_sca"), factorial.all[:5]
    found = model.predict(crosses=crosses.reset_index().rename(columns=str.upper))
    pd.testing.assert_frame_equal(found, model.predict(crosses=crosses.reset_index(drop=True)))


def test_scores_alone_have_both_parents_combining_abilities():
    model = dgp.fit(**Factorial().keys(), method="gca_sca")
    whole, quick = (model.predict(crosses="all", scores_only=only) for only in (False, True))
    pd.testing.assert_frame_equal(quick, whole[quick.columns])
