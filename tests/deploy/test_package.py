"""The tarball of `./dev package`, unpacked somewhere else."""

import os
import sys
from pathlib import Path

import pytest
from deploy_tools import ROOT, run

pytestmark = pytest.mark.slow
BUILD_SECONDS = 3600


def test_it_reaches_every_object_store_over_tls(tmp_path):
    tarball = run(ROOT / "dev", "package", timeout=BUILD_SECONDS).strip()
    run("tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1")
    variables = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    libraries = run("ldd", tmp_path / "bin/ballastd")
    assert f"{tmp_path}/bin/../lib/ballast/libcurl" in libraries
    assert sys.prefix not in libraries
    tests = Path(ROOT, "tests/end_to_end/test_stores_over_tls.py")
    assert " passed" in run("pytest", tests, env=variables, timeout=BUILD_SECONDS)
