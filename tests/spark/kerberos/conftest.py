import contextlib
import os
import shutil

import pytest
from hadoop import readable_folder
from kdc import Kdc
from secure_hdfs import SecureHdfs


@pytest.fixture(scope="session")
def kdc():
    """All tests share it, so one that stops it starts it again."""
    if os.geteuid() != 0:
        pytest.skip("running as other users needs root")
    assert shutil.which("/usr/sbin/krb5kdc"), "run scripts/install-deps test"
    with readable_folder() as folder, contextlib.closing(Kdc(folder)) as started:
        yield started


@pytest.fixture(scope="session")
def secure_hdfs(kdc):
    """All tests share it, so each keeps to paths of its own."""
    with readable_folder() as folder, contextlib.closing(SecureHdfs(folder, kdc)) as servers:
        servers.start()
        yield servers
