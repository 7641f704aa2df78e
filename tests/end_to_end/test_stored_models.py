"""Model files of earlier format versions predict as they did when they were written."""

from pathlib import Path

import pandas as pd
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures" / "model-1"


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize(
    "output",
    [
        "tuned",
        "tuned.probability",
        "three-classes",
        "three-classes.probability",
        "regression",
        "one-class",
    ],
)
def test_format_version_1(remote, output, converted):
    name, _, probability = output.partition(".")
    model = FIXTURES / f"{name}.model"
    if converted:
        remote.run("export", model, "--format", "ballast", "-o", "model")
        model = "model"
    flag = "--probability" if probability else "--decision-values"
    remote.run("predict", model, FIXTURES / "rows.csv", "-o", "out.csv", flag)
    expected = pd.read_csv(FIXTURES / f"{output}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(remote.folder / "out.csv"), expected, atol=1e-5)


def test_format_version_1_matches_categories_in_their_own_case(remote):
    rows = pd.read_csv(FIXTURES / "rows.csv").dropna()
    outputs = []
    for plans in (rows.plan.str.upper(), "unknown"):
        rows.assign(plan=plans).to_csv(remote.folder / "in.csv", index=False)
        flags = ["-o", "out.csv", "--allow-new-categories"]
        remote.run("predict", FIXTURES / "regression.model", "in.csv", *flags)
        outputs.append(remote.read("out.csv"))
    assert outputs[0] == outputs[1]
