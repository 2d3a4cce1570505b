import tempfile
from pathlib import Path

import pytest
from cluster import Cluster


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(prefix="heddle-test-", dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        started = Cluster(Path(folder))
        yield started
        started.close()
