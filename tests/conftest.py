import os
from pathlib import Path

import pytest

os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real label sets, which is not part of the repository."""
    path = Path(os.environ.get("ANCHORJAX_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not path.is_dir():
        pytest.skip("the real label sets are not here")
    return path
