"""The Spark tests again, on Spark 3.5 and other kinds of session. A process can hold only one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SUITE = ["basics", "oversampler", "undersampler", "roles", "shares", "faults", "models", "snapshot"]


def run_tests(request, version, kind, names):
    python, environment = sys.executable, os.environ | {"BALLAST_TEST_SPARK": kind}
    if version == "3.5":
        prefix = request.getfixturevalue("spark35")
        python = prefix / "bin" / "python"
        environment["JAVA_HOME"] = str(prefix / "lib" / "jvm")
        environment.pop("SPARK_HOME", None)
    command = [python, "-m", "pytest", "-q", *(HERE / f"test_spark_{name}.py" for name in names)]
    command += ["-m", "not mllib" if (version, kind) == ("3.5", "connect") else ""]
    if kind == "connect":
        command += ["-k", "not test_stored_rows_are_freed"]  # It looks into the driver's JVM.
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=3600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout


@pytest.mark.parametrize(
    ("version", "kind"), [("3.5", "local"), ("3.5", "connect"), ("4", "connect")]
)
def test_the_basics(request, version, kind):
    run_tests(request, version, kind, ["basics"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "kind"),
    [("3.5", "local"), ("3.5", "connect"), ("4", "local-cluster"), ("4", "connect")],
)
def test_the_whole_suite(request, version, kind):
    run_tests(request, version, kind, SUITE)
