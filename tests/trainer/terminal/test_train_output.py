import io
import time
from pathlib import Path

import numpy as np
import pytest

from made_up import foreign, good
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, progress, train
from spectrawatch_trainer.methods import METHODS
from spectrawatch_trainer.terminal.train_output import summary


def told(method, own, others, name="fake", **settings):
    data = Dataset.of(np.vstack([own, others]), classes=["good"] * len(own) + [name] * len(others))
    return "\n".join(summary(train(data, method, reference="good", **settings), Path("model")))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ends_in_a_conclusion_and_shows_no_python_value(method):
    text = told(method, good(20), good(12, seed=3))
    assert "Conclusion: not fit for use as it stands.\n    It accepts most spectra of fake" in text
    assert not {"True", "False", "None"} & set(text.replace(",", " ").replace(".", " ").split())


def test_settings_are_told_in_words_and_a_name_cannot_steer_the_terminal():
    text = told("dd-simca", good(30), foreign(12), "a\x1b[2J", components=1, preprocess="snv,derivative:7")
    assert "Method: dd-simca, with 1 component." in text
    assert "Preprocessing: SNV, then first derivative (7)." in text
    assert "a?[2J missed" in text


def test_too_few_rows_after_dropping_outliers_is_told_as_that():
    with pytest.raises(UserError, match=r"dropping the outliers \(8\) leaves 7 reference spectra"):
        train(
            np.vstack([good(7), foreign(1, height=0.4)]),
            "dd-simca",
            components=1,
            limits="training",
            drop_outliers=True,
        )


@pytest.mark.parametrize(("terminal", "shown"), [(True, "0/1"), (False, "waiting: 1 of 1\n")])
def test_long_work_shows_a_bar_while_its_one_item_runs_or_a_line_in_a_log(monkeypatch, terminal, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.01)
    slow = (time.sleep(0.5) for _ in range(1))
    list(progress.progress(progress.logged(slow, "waiting", 1), "waiting", "item", 1))
    assert shown in screen.getvalue()
    assert ("\r" in screen.getvalue()) == terminal
