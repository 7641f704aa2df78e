"""The package works outside the checkout, however it was installed. No test uses the network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

PREAMBLE = """
import pathlib, ballast, tables
assert pathlib.Path(ballast.__file__).parents[1] == pathlib.Path("site").resolve()
assert all(pathlib.Path("site/ballast", name).exists() for name in ("py.typed", "LICENSE"))
"""
PLAIN = """
import sys
with ballast.local() as client:
    balanced = client.oversample(tables.customers()).result()
    assert client.train(balanced, label="churn").summary.rows == 400
assert not {"pyspark", "sklearn", "scipy"} & set(sys.modules)
"""
SPARK = """
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
from ballast.spark import SVC, Oversampler
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
with builder.config("spark.driver.host", "127.0.0.1").getOrCreate() as spark:
    balanced = Oversampler().transform(spark.createDataFrame(tables.blobs()))
    rows = VectorAssembler(inputCols=["x0", "x1", "x2"], outputCol="features").transform(balanced)
    assert SVC().fit(rows).transform(rows).where("prediction = label").count() > 340
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def repository(tmp_path):
    """What a fresh clone holds of the files that the package is built from."""
    copy = tmp_path / "repository"
    for folder in ("proto", "client/python"):
        ignored = shutil.ignore_patterns("*.binpb", "__pycache__")
        shutil.copytree(ROOT / folder, copy / folder, ignore=ignored)
    for file in ("LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.parametrize(
    "script", [PLAIN, pytest.param(SPARK, marks=pytest.mark.slow)], ids=["plain", "spark"]
)
def test_an_installed_client_balances_and_trains(repository, tmp_path, way, script):
    if way == "wheel":
        # This makes an sdist, and the wheel from that alone.
        build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
        run(*build, repository / "client/python")
        (source,) = tmp_path.glob("ballast_client-*-py3-none-any.whl")
    else:
        source = f"git+{repository.as_uri()}#subdirectory=client/python"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", source)
    shutil.rmtree(repository)
    shutil.copy(ROOT / "tests/end_to_end/tables.py", tmp_path)
    variables = {"PYTHONPATH": str(tmp_path / "site"), "PYSPARK_PYTHON": sys.executable}
    variables["SPARK_LOCAL_IP"] = "127.0.0.1"
    run(sys.executable, "-c", PREAMBLE + script, cwd=tmp_path, env=os.environ | variables)
