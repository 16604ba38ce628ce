"""Many independent fits, on joblib."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from spectrawatch_trainer.progress import logged, progress

Item = TypeVar("Item")
Result = TypeVar("Result")
# Each worker loads scikit-learn and holds its own fits; more than this costs memory and gains little.
MOST_WORKERS = 8


def sweep(task: Callable[[Item], Result], items: Sequence[Item], doing: str) -> list[Result]:
    """`task` of each item, in order. `joblib.parallel_config(backend="dask")` moves the work to a cluster."""
    parallel = Parallel(n_jobs=min(cpu_count(), MOST_WORKERS), return_as="generator")
    results = logged(parallel(map(delayed(task), items)), doing, len(items))
    return list(progress(results, doing, "fit", len(items)))
