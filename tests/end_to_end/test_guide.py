"""The commands in the guide run as they are written, on the demo's tables."""

import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from harness import TIMEOUT, environment

ROOT = Path(__file__).resolve().parents[2]
GUIDE = ROOT / "docs/guide"
pytestmark = pytest.mark.skipif(not GUIDE.exists(), reason="needs the source tree's docs")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    subprocess.check_output([ROOT / "tools/demo.sh", folder], env=environment(), timeout=TIMEOUT)
    return folder


def run_page(name, folder):
    """Runs the page's commands in order. Each line of output that it shows must be printed."""
    page = (GUIDE / name).read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    printed = subprocess.check_output(
        ["sh", "-ec", commands], cwd=folder, env=environment(), text=True, timeout=TIMEOUT
    )
    shown = "".join(re.findall(r"```text\n(.*?)```", page, re.S))
    assert set(shown.splitlines()) - set(printed.splitlines()) <= {"  ..."}


def test_balancing_a_table(demo):
    run_page("balance.md", demo)
    assert (pd.read_parquet(demo / "half.parquet")["class"] == "fraud").sum() == 5860 // 2
    assert pd.read_csv(demo / "new.csv").ballast_synthetic.tolist() == [True] * (1000 - 140)


def test_training_and_tuning(demo):
    run_page("train.md", demo)
    predictions = pd.read_csv(demo / "predictions.csv")
    assert list(predictions) == ["prediction", "probability_fraud", "probability_genuine"]
    assert len(predictions) == 4000
    assert (demo / "fraud.onnx").stat().st_size > 0
