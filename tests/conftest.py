import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, so each keeps to one thread.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

OUTSIDE = Path(os.environ.get("COALFORGE_TEST_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def outside():
    """Find a file of the outside test sets, which are not shipped; skip the test where it is absent."""

    def find(relative):
        path = OUTSIDE / relative
        if not path.exists():
            pytest.skip(f"{relative} is not shipped; set COALFORGE_TEST_DATA to the folder that holds it")
        return path

    return find
