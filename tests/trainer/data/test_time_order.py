import numpy as np

from made_up import good, peak
from spectrawatch_trainer import Dataset, compare, train, update
from spectrawatch_trainer.data.time_order import in_time_order


def ordered_and_shuffled(spectra):
    times = np.datetime64("2026-03-01T08:00:00") + np.arange(len(spectra))
    data = Dataset.of(spectra, timestamp=[f"{time}Z" for time in times])
    return data, data.take(np.random.default_rng(0).permutation(len(data)))


def test_a_shuffled_table_with_timestamps_gives_the_model_of_the_ordered_one():
    ordered, shuffled = (
        train(each, "uneq", report=False).classes[0].bundle.file
        for each in ordered_and_shuffled(good(200, memory=0.95))
    )
    assert shuffled.alarm.correlation > 0.9
    assert (shuffled.limits, shuffled.alarm) == (ordered.limits, ordered.alarm)


def test_classes_keep_their_places_and_one_with_a_missing_time_keeps_its_order():
    times = ["10:00:00Z", "09:00:00Z", "10:30:00+02:00", "", "08:00:00Z"]
    stamps = [time and f"2026-03-01T{time}" for time in times]
    data = Dataset.of(good(5), classes=list("ABABB"), timestamp=stamps)
    assert in_time_order(data).ids.tolist() == ["3", "2", "1", "4", "5"]


def test_a_shuffled_table_gives_the_comparison_of_the_ordered_one():
    ordered, shuffled = (
        compare(each, "uneq", repeats=1).results[0] for each in ordered_and_shuffled(good(100, memory=0.95))
    )
    assert shuffled.false_rejects == ordered.false_rejects
    assert shuffled.spread("sensitivity") == ordered.spread("sensitivity")


def test_a_shuffled_table_gives_the_update_of_the_ordered_one():
    run = good(200, memory=0.95)
    model = train(run[:100], "uneq", report=False)
    ordered, shuffled = (
        update(model, each, report=False).classes[0].bundle.file for each in ordered_and_shuffled(run[100:])
    )
    assert (shuffled.limits, shuffled.alarm) == (ordered.limits, ordered.alarm)


def test_a_range_of_ids_says_that_it_follows_the_timestamps_and_not_the_file():
    spectra = good(100)
    spectra[60:] += 0.1 * peak(96, 1370, 25)
    by_time, by_file = (
        " ".join(train(each, report=False).classes[0].warnings)
        for each in (ordered_and_shuffled(spectra)[1], spectra)
    )
    assert "61 to 100, counted in the order of their timestamps." in by_time
    assert "61 to 100." in by_file
