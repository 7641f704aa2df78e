"""`ballast oversample --method smogn`, against the definition in docs/reference/oversampling.md."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp


def claims(rows=1500, share=0.1, seed=0):
    """Most amounts are exactly 0, and the others are skewed."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"risk": random.normal(size=rows), "value": random.gamma(2, 9e3, rows)})
    frame["age"] = random.integers(18, 80, rows)
    frame["region"] = random.choice(["north", "south", "east"], rows)
    size = np.exp(6 + frame.risk + random.normal(size=rows) / 2).round(2)
    return frame.assign(amount=np.where(random.random(rows) < share, size, 0))


def heavy_tails(rows=1000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a + random.standard_t(3, rows))


def smogn(ballast, frame, *flags):
    """The job's classes by name, and its rows."""
    frame.to_parquet(ballast.folder / "in.parquet")
    job = ballast.json("oversample", "in.parquet", "-o", "out.parquet", "--method", "smogn", *flags)
    classes = {one["label"]: one for one in job["oversample"]["classes"]}
    return classes, pd.read_parquet(ballast.folder / "out.parquet")


def test_claims_that_are_mostly_zero(ballast):
    frame = claims()
    frame.loc[::10, "value"] = None
    frame.loc[3, "amount"] = None
    frame.to_csv(ballast.folder / "in.csv", index=False)
    flags = ["--method", "smogn", "--report", "report.html"]
    printed = ballast.run("oversample", "in.csv", "-o", "out.csv", *flags).stdout
    assert ballast.read("out.csv").startswith(ballast.read("in.csv"))
    new = pd.read_csv(ballast.folder / "out.csv")[len(frame) :]
    paid = frame.amount[frame.amount > 0]
    zeros = (frame.amount == 0).sum()
    assert len(new) == zeros - len(paid)
    assert new.amount.between(paid.min() - 1e-9, paid.max() + 1e-9).all()
    assert new.amount.nunique() > 0.9 * len(new)
    assert new.age.dtype == "int64"
    assert new.age.between(18, 79).all()
    assert (new.value.dropna() > 0).all()
    assert new.value.isna().any()
    assert set(new.region) == set(frame.region)
    assert np.corrcoef(new.risk, np.log(new.amount))[0, 1] > 0.7
    assert re.search(rf"^  common +0 +0 +{zeros:,} +0 +{zeros:,}$", printed, re.MULTILINE), printed
    assert f"{len(new):,} new ones" in ballast.read("report.html").decode()


@pytest.mark.parametrize("spell", [float, "${:,.2f}".format])
def test_the_report_compares_the_labels_and_ranges_keep_their_digits(private, spell):
    frame = claims()
    frame.loc[0, "amount"] = 1234567.89
    frame.assign(amount=frame.amount.map(spell)).to_csv(private.folder / "in.csv", index=False)
    flags = ["--method", "smogn", "--report", "report.html"]
    printed = private.run("oversample", "in.csv", "-o", "out.csv", *flags).stdout
    page = private.read("report.html").decode()
    assert " 1234567.89 " in printed
    assert " to 1234567.89)" in page
    amounts = pd.read_csv(private.folder / "out.csv", dtype=str).amount
    new = amounts[len(frame) :].str.replace("[$,]", "", regex=True).astype(float)
    drift = ks_2samp(frame.amount[frame.amount > 0], new).statistic
    assert re.search(r">amount<.*>(.*)", page)[1] == f"{drift:.3f}"


def test_a_code_among_the_labels_is_refused(private):
    frame = heavy_tails()
    frame.loc[::10, "y"] = -999
    frame.to_csv(private.folder / "in.csv", index=False)
    command = ["oversample", "in.csv", "-o", "out.csv", "--method", "smogn"]
    error = private.refuses(*command)
    assert "-999 may be a code" in error
    assert "--missing-value" in error
    assert not (private.folder / "out.csv").exists()
    assert private.run(*command, "--values", "any").stderr == ""
    assert private.run(*command, "--missing-value=-999.0").stderr == ""
    assert pd.read_csv(private.folder / "out.csv").y[len(frame) :].min() > -999


def box_plot_relevance(y):
    ordered = np.sort(y)
    half = (len(y) + 1) // 2
    bottom, top = np.median(ordered[:half]), np.median(ordered[-half:])
    inside = ordered[np.abs(ordered - (top + bottom) / 2) <= 2 * (top - bottom)]
    way = np.interp(y, [inside[0], np.median(y), inside[-1]], [1, 0, 1])
    return 3 * way**2 - 2 * way**3


@pytest.mark.parametrize(("tail", "threshold"), [("both", 0.8), ("high", 0.5), ("low", 1)])
def test_the_box_plot_says_which_values_are_rare(remote, tail, threshold):
    frame = heavy_tails()
    flags = ["--tail", tail, "--relevance-threshold", threshold]
    classes, rows = smogn(remote, frame, *flags)
    rare = box_plot_relevance(frame.y) >= threshold
    sides = {"low": frame.y < frame.y.median(), "high": frame.y > frame.y.median()}
    expected = {
        name: frame.y[rare & side] for name, side in sides.items() if tail in (name, "both")
    }
    common = len(frame) - sum(map(len, expected.values()))
    assert classes.pop("common")["rows_in"] == common
    assert classes.keys() == expected.keys()
    for name, values in expected.items():
        found = classes[name]
        assert (found["low"], found["high"]) == (values.min(), values.max())
        assert found["rows_in"] == len(values)
        assert rows.y.between(values.min() - 1e-9, values.max() + 1e-9).sum() == common


def test_control_points_and_sizes(remote):
    frame = heavy_tails()
    points = ["--relevance", "1=0", "--relevance", "2=1", "--relevance", "3=0"]
    classes, rows = smogn(remote, frame, *points, "--relevance-threshold", 0.5, "--ratio", 0.5)
    assert list(classes) == ["common", "middle", "common 2"]
    assert classes["middle"]["rows_in"] == frame.y.between(1.5, 2.5).sum()
    assert rows.y.between(1.5, 2.5).sum() == ((frame.y < 1.5).sum() + 1) // 2
    classes, rows = smogn(remote, frame, "--count", "high=300")
    assert len(rows) == 1000 + 300 - classes["high"]["rows_in"]


def test_common_rows_are_dropped_only_on_request(remote):
    frame = claims().assign(id=lambda rows: rows.index)
    _, rows = smogn(remote, frame, "--label", "amount", "--keep-common", 0.25)
    kept = rows[rows.id.notna()].astype({"id": int})
    assert kept.id.is_monotonic_increasing
    assert set(frame.id[frame.amount > 0]) <= set(kept.id)
    assert (kept.risk.to_numpy() == frame.risk[kept.id].to_numpy()).all()
    zeros = int((frame.amount == 0).sum() / 4 + 0.5)
    assert ((rows.amount == 0).sum(), (rows.amount > 0).sum()) == (zeros, zeros)


def test_each_new_row_follows_the_safe_distance_rule(remote, device):
    frame = claims(4000, 0.02).drop(columns="age")
    flags = ["--lineage", "--synthetic-only", "--values", "any", "--device", device]
    _, new = smogn(remote, frame, *flags)
    rare = frame[frame.amount > 0]
    deviations = rare[["risk", "value", "amount"]].std(ddof=0)
    points = (rare[["risk", "value"]] / deviations[:2]).to_numpy()
    regions = rare.region.to_numpy(str)
    of_numbers = ((points[:, None] - points) ** 2).sum(axis=2)
    of_categories = regions[:, None] != regions
    distances = np.sqrt(of_numbers + of_categories)
    nearest = distances.argsort(axis=1)[:, 1:6]
    is_safe = distances < np.median(distances, axis=1, keepdims=True) / 2

    base = rare.index.get_indexer(new.ballast_base)
    other = rare.index.get_indexer(new.ballast_neighbor)
    noisy = base == other
    chance_of_noise = 1 - np.take_along_axis(is_safe, nearest, axis=1).mean(axis=1)[base]
    assert noisy[chance_of_noise == 1].all()
    assert not noisy[chance_of_noise == 0].any()
    assert abs(noisy.sum() - chance_of_noise.sum()) < 4 * np.sqrt(len(new) / 4)
    assert 500 < noisy.sum() < len(new) - 500

    noise = (new[deviations.index] - rare[deviations.index].to_numpy()[base]) / deviations
    assert noise[noisy].std().tolist() == pytest.approx([0.02] * 3, rel=0.1)
    assert (new.region[noisy] == regions[base[noisy]]).all()

    new, base, other = new[~noisy], base[~noisy], other[~noisy]
    step = new.ballast_step.to_numpy()
    assert is_safe[base, other].all()
    assert (nearest[base] == other[:, None]).any(axis=1).all()
    risk, amount = rare.risk.to_numpy(), rare.amount.to_numpy()
    assert new.risk.tolist() == pytest.approx(risk[base] + step * (risk[other] - risk[base]))
    made = (new[["risk", "value"]] / deviations[:2]).to_numpy()
    weights = [
        (((made - points[parent]) ** 2).sum(axis=1) + (new.region != regions[parent])) ** -0.5
        for parent in (base, other)
    ]
    expected = np.average([amount[base], amount[other]], axis=0, weights=weights)
    assert of_categories[base, other].any()
    assert new.amount.tolist() == pytest.approx(expected)


def test_whole_labels_stay_whole_and_sparse_rows_stay_sparse(remote):
    random = np.random.default_rng(0)
    lines = [
        f"{int(random.exponential(20))} {random.integers(1, 4)}:{random.random():.3f} 9:1\n"
        for _ in range(400)
    ]
    (remote.folder / "in.svm").write_text("".join(lines))
    remote.run("oversample", "in.svm", "-o", "out.svm", "--method", "smogn")
    new = remote.read("out.svm").decode().splitlines()[400:]
    assert len(new) > 200
    assert all(re.fullmatch(r"\d+( [123]:[\d.e-]+){1,2} 9:1", line) for line in new)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--label region", "row 1, column 'region': 'south' is not a number"),
        ("--label age", "from 18 to 79, has no outliers"),
        ("--tail low", "has no outliers in that --tail"),
        ("--relevance-threshold 0", "is rare"),
        ("--relevance-threshold 2", "must be from 0 to 1"),
        ("--relevance 5=1", "at least two values"),
        ("--relevance 0=0 --relevance 5=3", "the relevance of 5 must be from 0 to 1"),
        ("--relevance 0=0 --relevance big=1", "'big' is not a finite number"),
        ("--relevance 1=0 --relevance 1.0=1", "twice"),
        ("--relevance 0=0 --relevance 5=1 --tail high", "not both"),
        ("--count rare=5", "the classes are 'common', 'high'"),
        ("--clean enn", "does not apply to the smogn method"),
    ],
)
def test_refusals(remote, flags, message):
    frame = claims()
    frame.loc[0, "region"] = "south"
    frame.to_csv(remote.folder / "in.csv", index=False)
    flags = ["--method", "smogn", *flags.split()]
    assert message in remote.refuses("oversample", "in.csv", "-o", "out.csv", *flags)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("flags", ["--tail high", "--keep-common 0.5", "--perturbation 1"])
def test_its_options_are_for_no_other_method(remote, flags):
    message = remote.refuses("oversample", "in.csv", "-o", "out.csv", *flags.split())
    assert "is for the smogn method, not for smote" in message


def test_smote_points_to_it_for_a_numeric_label(remote):
    heavy_tails().to_csv(remote.folder / "in.csv", index=False)
    assert "--method smogn" in remote.refuses("oversample", "in.csv", "-o", "out.csv")
