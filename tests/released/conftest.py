import shutil
from pathlib import Path

import pytest

from tests.support.benchmark import daydream

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _copies(_private_folder, tmp_path):
    """The test's folder holds a copy of the stored files, and of the sample."""
    shutil.copytree(HERE / "stored", tmp_path, dirs_exist_ok=True)
    shutil.copytree(HERE.parents[1] / "data/sample", tmp_path / "data/sample")


@pytest.fixture
def printed(capsys):
    """Run the command in this process, and give its standard output."""

    def run(*words, status=0):
        capsys.readouterr()
        try:
            daydream(*words, status=status)
        except SystemExit as stop:  # --help
            assert stop.code == status
        return capsys.readouterr().out

    return run
