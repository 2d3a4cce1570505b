"""The installed wheel against the program in $HEDDLE."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import heddle
import pytest
from daemons import NODE, QUEUES, Cluster, Daemon


@pytest.fixture(scope="session")
def root() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(autouse=True)
def folder(root: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The test's own, and its working folder. No test finds a cluster of this machine's."""
    made = Path(tempfile.mkdtemp(dir=root))
    monkeypatch.chdir(made)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(made))
    monkeypatch.setenv("HEDDLE_DIR", str(made))
    for name in ("HEDDLE_MANAGER", "HEDDLE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return made


@pytest.fixture(scope="session")
def shared_up(root: Path) -> Iterator[Daemon]:
    with contextlib.closing(Daemon(root / "up", "up", NODE + QUEUES)) as daemon:
        yield daemon


@pytest.fixture
def up(shared_up: Daemon, folder: Path, monkeypatch: pytest.MonkeyPatch) -> Daemon:
    monkeypatch.setenv("HEDDLE_DIR", str(shared_up.folder))
    return shared_up


@pytest.fixture(scope="session")
def cluster(root: Path) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, root, QUEUES, managers=1)


@pytest.fixture
def remote(cluster: Cluster) -> heddle.Client:
    return heddle.Client(managers=cluster.addresses, token=cluster.token)
