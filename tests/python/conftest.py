"""`.ci/python` builds the two packages and the command line that these tests need."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cli(tmp_path):
    """Runs the gallery's command line in a temporary folder, and returns any JSON that it prints."""

    def run(*arguments):
        command = [os.environ["SIREN_GALLERY"], *map(str, arguments)]
        printed = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout
        return json.loads(printed) if "--json" in arguments else None

    return run


@pytest.fixture
def data():
    return ROOT / "examples" / "data"
