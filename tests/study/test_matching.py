import numpy as np
import pandas as pd
import pytest

import dgp
from dgp.study.matching import positions
from tests.support import assert_same_results


def test_ids_that_look_the_same_join(study):
    names = {"L1": "Línea", "L2": "L 2"}
    study.genotypes, study.phenotypes = (
        study.genotypes.rename(names),
        study.phenotypes.rename(names),
    )
    folds = pd.DataFrame({"fold": np.arange(80) % 3}, study.phenotypes.index)
    folds.to_csv(path := study.folder / "folds.csv")
    study.save()
    clean = study.run("clean", folds=str(path))
    other_forms = {"Línea": "Li\u0301nea", "L 2": "L\xa02"}
    study.phenotypes = study.phenotypes.rename(other_forms)
    folds.rename(other_forms).to_csv(path)
    study.save()
    assert_same_results(clean, study.run("other", folds=str(path)))


def test_a_misspelt_level_is_pointed_out(study, caplog):
    study.phenotypes.loc[["L3", "L4"], "sex"] = "f"
    study.save()
    study.run()
    assert "sex has the nearly equal values 'F', 'f'" in caplog.text


def test_a_stray_word_among_numbered_folds_is_no_fold(study):
    folds = pd.DataFrame({"fold": ["#DIV/0!", *np.arange(79) % 3]}, study.phenotypes.index)
    folds.to_csv(study.folder / "folds.csv")
    with pytest.raises(dgp.InputError, match="#DIV/0!"):
        study.run(folds=str(study.folder / "folds.csv"))


def test_a_workspace_without_markers_trains_a_model_on_its_matrix(shared_data):
    workspace = shared_data / "maize/Maize_AL.RData"
    model = dgp.fit(workspace, workspace, trait="Y", method="gblup")
    assert "on a relationship matrix" in repr(model) and model.predict()["tested"].all()


def test_plot_numbers_before_numbered_ids_are_not_joined(study):
    study.genotypes.index = study.phenotypes.index = pd.Index(np.arange(80) + 1, name="line")
    study.save()
    clean = study.run("clean", traits="height")
    plots = pd.Index(np.arange(80, 0, -1), name="plot")
    study.phenotypes = study.phenotypes.reset_index().set_index(plots)
    study.save()
    with pytest.raises(dgp.InputError, match=r"'plot'.* 80 of 'line'"):
        study.run(traits="height")
    assert_same_results(clean, study.run(traits="height", id="line"))


def test_folds_may_have_their_ids_last(study):
    folds = pd.DataFrame({"fold": np.arange(80) % 3, "id": study.phenotypes.index})
    folds.to_csv(path := study.folder / "folds.csv", index=False)
    rows = study.run(folds=str(path)).read("predictions")
    assert (rows.fold == rows.id.map(folds.set_index("id").fold)).all()


def test_a_trait_among_the_markers_is_refused_and_a_namesake_is_not(study):
    study.phenotypes["sick"] = study.genotypes["sick"] = np.arange(80) % 2
    study.save()
    with pytest.raises(dgp.InputError, match="'sick' is also among the markers"):
        study.run(traits="sick")
    study.genotypes["sick"] = np.arange(80) % 3
    study.save()
    assert len(study.run(traits="sick").summary()) == 2


def test_notices_say_who_lacks_what_and_how_covariates_are_read(study, caplog):
    caplog.set_level("INFO", "dgp")
    study.phenotypes = study.phenotypes.iloc[2:].assign(year=np.arange(78) % 3 + 2020)
    study.save()
    study.run(covariates=["sex", "year"])
    assert "2 of 80 IDs in the genotypes, which the phenotypes lack" in caplog.text
    assert "sex (2 levels), year (a slope)" in caplog.text
    assert "WARNING" not in caplog.text


def test_an_id_that_dgp_guarded_for_spreadsheets_still_matches():
    among = np.array(["-12", "'A", "=B", "A"])
    assert positions(np.array(["'-12", "'=B", "'A", "'C"]), among).tolist() == [0, 2, 1, -1]
