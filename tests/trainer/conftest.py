import pytest
from joblib import parallel_config


@pytest.fixture(autouse=True)
def _in_this_process():
    """Starting a sweep's workers takes longer than these small fits do."""
    with parallel_config("sequential"):
        yield
