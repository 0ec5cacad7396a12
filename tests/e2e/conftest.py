import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("running", "workspace")

from running import Running  # noqa: E402
from workspace import PRINT_ANSWER, Workspace  # noqa: E402 (pytest can only rewrite what is imported later)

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
    failures = request.session.testsfailed
    workspace = Workspace(tmp_path, reweld, behaviour_only=os.environ.get("BEHAVIOUR_ONLY") == "1")
    if os.environ.get("TEST_MACHINE") == "aarch64":
        workspace.switch_to_aarch64()
    yield workspace
    if request.session.testsfailed == failures:
        workspace.compare_other_links_with_gnu_ld()
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def arm(ws):
    """A Workspace whose programs are for AArch64."""
    ws.switch_to_aarch64()
    return ws


@pytest.fixture
def linked(ws):
    """A Workspace in which main.o and answer.o were linked once, into a program that prints 1."""
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1)
    ws.link("main.o answer.o", mode="full", prints="1")
    return ws


@pytest.fixture
def live(ws):
    """A program under `reweld live`, once the test has started it."""
    running = Running(ws)
    yield running
    running.close()
