"""No public call ignores or misreads an argument, and a caller's mistake is a UserError."""

import numpy as np
import pandas as pd
import pytest

import spectrawatch_trainer
from made_up import axis, foreign, good, write_csv
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, DDSimca, compare, read, train
from spectrawatch_trainer.methods import METHODS

SPECTRA = good(30)
QUICK = {"components": 2, "report": False}


def limit(training):
    return training.classes[0].estimator.limit_.accept


def test_every_public_name_and_method_can_be_imported():
    assert set(METHODS.values()) <= set(spectrawatch_trainer.__all__)
    assert all(getattr(spectrawatch_trainer, name).__name__ == name for name in spectrawatch_trainer.__all__)


def test_every_form_of_data_and_of_a_calibration_run_gives_the_same_limit(tmp_path):
    run = good(60, seed=5)
    files = write_csv(tmp_path / "reference.csv", SPECTRA), write_csv(tmp_path / "run.csv", run)
    forms = [
        files,
        [str(path) for path in files],
        [[path] for path in files],
        [read(path) for path in files],
        [pd.DataFrame(spectra, columns=axis(96)) for spectra in (SPECTRA, run)],
        [SPECTRA, run],
    ]
    limits = [limit(train(data, "dd-simca", calibrate=more, **QUICK)) for data, more in forms]
    assert limits == pytest.approx([limits[0]] * len(forms))
    assert limits[0] != limit(train(SPECTRA, "dd-simca", **QUICK))


def test_a_recipe_may_be_given_by_its_path(tmp_path):
    (tmp_path / "recipe.yaml").write_text("method: uneq\ncomponents: 2")
    assert train(SPECTRA, recipe=tmp_path / "recipe.yaml").classes[0].estimator.name == "uneq"


def test_compare_takes_a_single_name():
    assert [result.method for result in compare(SPECTRA, "dd-simca", repeats=1).results] == ["dd-simca"]


def test_a_data_frames_index_names_its_spectra():
    assert list(Dataset.of(pd.DataFrame(SPECTRA[:2], index=["7", "3"])).ids) == ["7", "3"]


def test_an_estimator_matches_columns_by_their_wavelengths():
    frame = pd.DataFrame(SPECTRA, columns=axis(96))
    fitted = DDSimca(components=2, preprocess="cut:1200:1600").fit(frame)
    assert fitted.distance(frame.iloc[:, ::-1]) == pytest.approx(fitted.distance(SPECTRA))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train(SPECTRA, recipe={"alpha": 0.1}), "as keywords"),
        (lambda: train("absent.csv"), "absent.csv"),
        (lambda: train(pd.DataFrame(SPECTRA).assign(batch=1)), "columns batch are not points"),
        (lambda: train(SPECTRA, "dd-simca", **QUICK).save("/dev/null/model"), "cannot write the model"),
        (lambda: compare(SPECTRA, method="simca"), "with `methods`"),
        (lambda: compare(SPECTRA, each_class=True), "one class against the others"),
        (lambda: compare(SPECTRA, repeats=1.5), "whole number"),
        (lambda: DDSimca().fit(SPECTRA * np.nan), "NaN"),
        (lambda: DDSimca().fit(SPECTRA, axis=[1, 2]), "needs 96 values"),
        (lambda: DDSimca().fit(SPECTRA).predict(SPECTRA[:, 1:]), "95 features"),
        (lambda: DDSimca().fit(SPECTRA).predict(SPECTRA * np.nan), "NaN"),
        (
            lambda: spectrawatch_trainer.ClassStatistics(
                {"a": SPECTRA, "b": foreign(30)}, Dataset.of(SPECTRA).axis
            ).distance("a", "c"),
            "no class 'c'",
        ),
    ],
)
def test_a_mistake_is_a_user_error(call, message):
    with pytest.raises(UserError, match=message):
        call()
