import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("workspace")

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def reweld():
    """The linker under test."""
    path = Path(os.environ.get("REWELD", REPOSITORY / "build/reweld")).absolute()
    if not path.exists():
        pytest.exit(f"there is no {path}: build it, or set REWELD", returncode=2)
    return path


@pytest.fixture
def ws(tmp_path, reweld, request):
    """An empty Workspace, which is kept if the test fails."""
    from workspace import Workspace  # Not at the top, where pytest could not rewrite its assertions.

    failures = request.session.testsfailed
    yield Workspace(tmp_path, reweld, behaviour_only=os.environ.get("BEHAVIOUR_ONLY") == "1")
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path, ignore_errors=True)
