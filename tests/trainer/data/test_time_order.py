import numpy as np

from made_up import good
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.data.time_order import in_time_order


def test_a_shuffled_table_with_timestamps_gives_the_model_of_the_ordered_one():
    times = np.datetime64("2026-03-01T08:00:00") + np.arange(200)
    data = Dataset.of(good(200, memory=0.95), timestamp=[f"{time}Z" for time in times])
    ordered, shuffled = (
        train(each, "uneq", report=False).classes[0].bundle.file
        for each in (data, data.take(np.random.default_rng(0).permutation(200)))
    )
    assert shuffled.alarm.correlation > 0.9
    assert (shuffled.limits, shuffled.alarm) == (ordered.limits, ordered.alarm)


def test_classes_keep_their_places_and_one_with_a_missing_time_keeps_its_order():
    times = ["10:00:00Z", "09:00:00Z", "10:30:00+02:00", "", "08:00:00Z"]
    stamps = [time and f"2026-03-01T{time}" for time in times]
    data = Dataset.of(good(5), classes=list("ABABB"), timestamp=stamps)
    assert in_time_order(data).ids.tolist() == ["3", "2", "1", "4", "5"]
