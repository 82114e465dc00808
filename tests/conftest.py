import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("INKGRADE_DATA")
    if not folder:
        pytest.skip("set INKGRADE_DATA to the folder of public data sets")
    return Path(folder)
