"""The examples in the docs and in examples/ run as they are written."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[3]
GUIDE = ROOT / "docs" / "guide"


def run_page(name, addresses, folder):
    """Runs the page's Python in order, with the tests' daemons for the hosts that it names."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", (GUIDE / name).read_text(), re.S))
    assert "assert " in code
    code = re.sub(r"[\w.-]+:\d{3,5}\b", lambda address: addresses[address[0]], code)
    # Spark would resolve a relative path against the folder in which its session started.
    code = code.replace('"tuned"', repr(str(folder / "tuned")))
    exec(compile(code, name, "exec"), {})


def test_the_python_page(server, guarded, secrets, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(secrets, tmp_path / "here"))
    run_page("python.md", {"gpu-1:50051": server.address, "gpu.example.com:443": guarded}, tmp_path)
    assert len(pd.read_parquet("balanced.parquet")) == 675


@pytest.mark.slow
def test_the_spark_page(spark, server, start_daemon, tmp_path):
    addresses = {"gpu-1:50051": server.address, "gpu-2:50051": start_daemon().address}
    run_page("spark.md", addresses, tmp_path)


@pytest.mark.slow
def test_the_quality_experiment(spark, public_data, capsys):
    example = runpy.run_path(str(ROOT / "examples" / "higgs_quality.py"))
    table = pd.read_csv(public_data("tables/higgs-sas.csv.xz"))
    example["run"](spark, table[:2000], [4], 2, 0)
    areas = [float(area) for area in re.findall(r"(\S+) ±", capsys.readouterr().out)]
    assert len(set(areas)) == 5
    assert all(0.45 < area < 0.75 for area in areas)  # A leak would give about 0.9.
