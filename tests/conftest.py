import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_code_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def outside_data():
    """Finds a file that others published, in the folder that SCHEDPROOF_DATA names.

    Such files stay out of the repository, so a test that needs one is skipped without it.
    """
    folder = os.environ.get("SCHEDPROOF_DATA")

    def find(name):
        assert not folder or Path(folder).is_dir(), f"SCHEDPROOF_DATA: {folder} is not a folder"
        if not folder or not Path(folder, name).is_file():
            pytest.skip(f"set SCHEDPROOF_DATA to a folder that has {name}")
        return Path(folder, name).absolute()

    return find
