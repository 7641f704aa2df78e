"""The worked example runs as it is written, from a raw table to a ranked list with reasons."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import TIMEOUT, environment

PAGE = Path(__file__).resolve().parents[2] / "docs/guide/churn.md"
pytestmark = pytest.mark.skipif(not PAGE.exists(), reason="needs the source tree's docs")


def made_up_customers(rows=1000):
    """Has the Telco table's quirks. Contract and tenure cause churn, and gender does not."""
    random = np.random.default_rng(0)
    tenure = random.integers(0, 72, rows)
    monthly = random.uniform(20, 110, rows).round(2)
    contract = random.choice(["Month-to-month", "One year", "Two year"], rows)
    risk = 3 * (contract == "Month-to-month") - tenure / 18 - 1
    return pd.DataFrame(
        {
            "customerID": [f"{i:04}-ABCDE" for i in random.permutation(rows)],
            "gender": random.choice(["Female", "Male"], rows),
            "tenure": tenure,
            "Contract": contract,
            "MonthlyCharges": monthly,
            "TotalCharges": np.where(tenure == 0, " ", (tenure * monthly).round(2).astype(str)),
            "Churn": np.where(random.logistic(size=rows) < risk, "Yes", "No"),
        }
    )


def follow_the_page(folder):
    """Returns what its commands print and their list, which is checked against the table."""
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S))
    printed = subprocess.check_output(
        ["sh", "-ec", commands],
        cwd=folder,
        env=environment(BALLAST_DEVICE="cpu"),
        text=True,
        timeout=TIMEOUT,
    )
    listed = pd.read_csv(folder / "call_list.csv")
    customers = pd.read_csv(folder / "held_out.csv", dtype=str).set_index("customerID")
    assert len(listed) == 50
    assert listed.score.is_monotonic_decreasing
    assert listed.probability_Yes.is_monotonic_decreasing
    for customer, reason in zip(listed.customerID, listed.reason_1, strict=True):
        column, value = re.fullmatch(r"(\w+) (?:= (.+)|is missing) \(\+.+\)", reason).groups()
        assert (value or " ") == customers[column][customer].removesuffix(".0")
    churned = customers.Churn == "Yes"
    assert churned[listed.customerID].mean() > 2 * churned.mean()
    assert "Contribution to the score" in (folder / "why.html").read_text()
    return printed, listed


def test_on_made_up_customers(tmp_path):
    made_up_customers().to_csv(tmp_path / "churn.csv", index=False)
    reasons = follow_the_page(tmp_path)[1].reason_1
    assert reasons.str.startswith("Contract = Month-to-month").mean() > 0.5
    assert not reasons.str.startswith("gender").any()


@pytest.mark.slow
def test_on_the_telco_table(tmp_path, public_data):
    shutil.copyfile(public_data("tables/Telco-Customer-Churn.csv"), tmp_path / "churn.csv")
    printed, listed = follow_the_page(tmp_path)
    page = PAGE.read_text()
    shown = "".join(re.findall(r"```text\n(.*?)```", page, re.S))
    assert set(shown.splitlines()) - set(printed.splitlines()) <= {"  ..."}
    assert re.findall(r"\d{4}-[A-Z]{5}", page) == listed.customerID[:2].tolist()
