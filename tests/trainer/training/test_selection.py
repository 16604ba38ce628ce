from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from made_up import foreign, good
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, DDSimca, train
from spectrawatch_trainer.methods import METHODS
from spectrawatch_trainer.terminal.train_output import summary
from spectrawatch_trainer.training import selection
from spectrawatch_trainer.training.selection import Candidate, Selection, pareto_front


def labelled(own, others):
    return Dataset.of(np.vstack([own, others]), classes=["good"] * len(own) + ["fake"] * len(others))


def compliant(data, method="dd-simca", **settings):
    return train(data, method, reference="good", approach="compliant", **settings).classes[0]


@pytest.mark.parametrize("method", METHODS)
def test_under_rigorous_the_foreign_rows_change_neither_graphs_nor_limits(method):
    first, *others = (
        train(labelled(good(20), rows), method, reference="good").classes[0]
        for rows in (foreign(10), 3 * foreign(25, seed=5), foreign(0))
    )
    for other in others:
        assert all(other.files[name] == first.files[name] for name in ("model.onnx", "explain.onnx"))
        assert other.bundle.file.limits == first.bundle.file.limits
        assert other.bundle.file.alarm == first.bundle.file.alarm


def test_compliant_finds_the_preprocessing_that_shows_the_fault_and_records_the_foreign_classes():
    # A derivative, the default, is blind to an offset.
    data = labelled(good(80), good(40, seed=1) + 0.15)
    rigorous = train(data, "dd-simca", reference="good")
    trained = compliant(data)
    settings = trained.bundle.file.settings
    assert rigorous.classes[0].misses["fake"].value > 0.8
    assert trained.misses["fake"].value < 0.2
    assert (settings["approach"], settings["foreign_classes"]) == ("compliant", ["fake"])
    assert settings["preprocess"] == trained.selection.best.settings["preprocess"]
    assert "Pareto front" in "\n".join(summary(replace(rigorous, classes=[trained]), Path()))


def test_the_final_rates_come_from_rows_that_had_no_part_in_the_choice():
    own, others = good(60), foreign(30, height=0.02)
    trained = compliant(labelled(own, others), preprocess="snv")
    own_aside, foreign_aside = trained.selection.reference_aside, trained.selection.foreign_aside
    assert trained.false_rejects.total == trained.bundle.file.held_out["spectra"] == own_aside.sum() == 18
    assert trained.false_rejects.count == trained.validation.rejected[own_aside].sum()
    assert np.array_equal(trained.foreign.spectra, others[foreign_aside])
    own[own_aside], others[foreign_aside] = good(18, seed=7), good(9, seed=8)
    again = compliant(labelled(own, others), preprocess="snv")
    assert again.selection.candidates == trained.selection.candidates
    assert again.misses["fake"].value > 0.7


@pytest.mark.parametrize(
    ("method", "settings", "searched"),
    [
        ("dd-simca", {"components": 2}, {"preprocess"}),
        (DDSimca(preprocess="snv"), {}, {"components"}),
        ("simca", {"parameters": {"rule": "f-test"}, "preprocess": "snv"}, {"components"}),
        ("dd-simca", {"components": 2, "preprocess": "snv"}, set()),
    ],
)
def test_what_the_user_fixed_is_not_searched(method, settings, searched):
    trained = compliant(labelled(good(20), foreign(10)), method, **settings)
    assert {name for c in trained.selection.candidates for name in c.settings} == searched


def test_a_sweep_is_bounded_in_candidates_and_rows(monkeypatch):
    seen = []

    def note(prototype, reference, others, keep_all, settings):
        seen.append((len(reference), len(others)))
        return Candidate(settings, 1, 1)

    monkeypatch.setattr(selection, "_try", note)
    trained = compliant(labelled(good(1000, 32), foreign(2000, 32)), "simca")
    assert trained.selection.grid > len(seen)
    assert seen == [(300, 600)] * 60


def test_fifteen_reference_rows_are_enough_and_a_percentile_needs_no_more_than_usual():
    assert compliant(labelled(good(15), foreign(4)), preprocess="snv").false_rejects.total >= 4
    trained = compliant(labelled(good(20), foreign(4)), preprocess="snv", limits="percentile")
    assert trained.bundle.file.limits.kind == "percentile"


@pytest.mark.parametrize("others", [foreign(0), foreign(1), np.full((5, 96), np.nan)])
def test_compliant_without_foreign_rows_to_choose_by_is_refused(others):
    with pytest.raises(UserError, match=r"needs spectra of another class.*--approach rigorous"):
        compliant(labelled(good(20), others))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=20))
def test_the_front_is_what_nothing_beats_and_holds_the_choice(points):
    candidates = [Candidate({"number": i}, a / 5, b / 5) for i, (a, b) in enumerate(points)]
    unbeaten = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    front = pareto_front(candidates)
    assert sorted(points[c.settings["number"]] for c in front) == sorted(unbeaten)
    assert Selection(candidates, len(points), [], np.zeros(0), np.zeros(0), []).best in front


def test_ties_go_to_sensitivity_and_then_to_the_simpler_model():
    candidates = [Candidate({"n": 1}, 0.8, 0.9), Candidate({"n": 2}, 0.9, 0.8), Candidate({"n": 3}, 0.9, 0.8)]
    assert Selection(candidates, 3, [], np.zeros(0), np.zeros(0), []).best.settings == {"n": 2}


def test_a_sweep_on_a_dask_cluster_runs_there_and_makes_the_same_choice():
    distributed = pytest.importorskip("distributed")
    data = labelled(good(30), foreign(10, height=0.03))
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        distributed.Client(cluster) as client,
    ):
        with parallel_config("dask"):
            there = compliant(data, components=3)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert there.selection.candidates == compliant(data, components=3).selection.candidates
