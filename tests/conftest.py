import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    """The folder of real tables, which is not part of the repository."""
    folder = os.environ.get("FASTROLF_DATA", "")
    if not (Path(folder) / "buchwald.csv").is_file():
        pytest.skip("FASTROLF_DATA doesn't name a folder of real tables")
    return Path(folder)
