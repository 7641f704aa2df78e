"""The page that --report saves."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from browser import render
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from tables import blobs, customers

TAGS = {"html", "head", "meta", "style", "title", "body", "h1", "h2", "p", "section", "div"}
TAGS |= {"footer", "figure", "figcaption", "table", "tbody", "tr", "th", "td", "dl", "dt", "dd"}
TAGS |= {"span", "b", "i", "svg", "rect", "path", "polyline", "circle", "text"}
LABEL = '<script>alert("x")</script>'
COLUMN = "</td><img src=x onerror='alert(1)'>&amp;"
NAME = "<u>in.parquet"
COMMANDS = {
    "oversample": ["oversample", NAME, "-o", "out.csv"],
    "undersample": ["undersample", NAME, "-o", "out.csv"],
    "evaluate": ["evaluate", "model", NAME],
    "tune": ["tune", NAME, "-c", "1,4", "-g", "0.01,0.1,1", "--oversample", "none,smote"],
}


class Parsed(HTMLParser):
    """A page's tags, attributes, text, and rows of cells."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows = set(), set(), "", []
        self.in_cell = False
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "table"

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data.strip()

    def row(self, first_cell):
        return next(row[1:] for row in self.rows if row[0] == first_cell)


def report(ballast, *command):
    job = ballast.json(*command, "--report", "page.html")
    assert not job["report"]
    return job, Parsed(ballast.folder / "page.html")


@pytest.fixture
def hostile(private):
    """A table whose names and labels are HTML, and a model of it."""
    frame = customers().rename(columns={"spend": COLUMN}).replace({"leave": LABEL})
    frame.to_parquet(private.folder / NAME)
    private.run("train", NAME, "-o", "model")


@pytest.mark.usefixtures("hostile")
@pytest.mark.parametrize("command", COMMANDS)
def test_names_stay_text_and_nothing_is_loaded(ballast, command):
    _, page = report(ballast, *COMMANDS[command])
    assert page.tags <= TAGS
    assert not [name for name in page.attributes if re.match("on|src|href", name)]
    assert not re.search(r"url\(|@import", page.text)
    assert LABEL in page.text
    assert NAME in page.text
    assert command == "evaluate" or COLUMN in page.text


@pytest.mark.usefixtures("hostile")
@pytest.mark.parametrize(
    ("command", "marks"), [("oversample", 3), ("undersample", 3), ("evaluate", 3), ("tune", 6)]
)
def test_in_chromium(remote, tmp_path_factory, command, marks):
    job, _ = report(remote, *COMMANDS[command])
    shown = render(remote.folder / "page.html", tmp_path_factory.mktemp("chromium"))
    assert shown["title"].endswith(NAME)
    assert LABEL in shown["text"]
    assert set(shown["tags"]) <= TAGS
    assert shown["overflow"] == 0
    assert len(shown["marks"]) == marks
    assert all(width > 50 and height > 50 for width, height in shown["marks"])
    if command == "tune":
        means = [c["metrics"]["average_precision"]["mean"] for c in job["tune"]["candidates"]]
        shades = sorted(
            (float(text), -int(re.search(r"\d+", rgb)[0])) for text, rgb in shown["shades"]
        )
        assert [value for value, _ in shades] == pytest.approx(sorted(means), abs=0.0005)
        assert shades[-1][1] == max(darkness for _, darkness in shades) > shades[0][1]


def test_counts_drift_and_projection_are_those_of_the_rows(remote):
    customers().to_parquet(remote.folder / "in.parquet")
    _, page = report(remote, "oversample", "in.parquet", "-o", "out.parquet", "--lineage")
    assert page.row("leave")[:2] == ["30", "170"]
    assert page.row("stay")[:2] == ["200", "0"]
    rows = pd.read_parquet(remote.folder / "out.parquet")
    real, new = (part for _, part in rows[rows.churn == "leave"].groupby("ballast_synthetic"))
    for column in ("spend", "calls", "months"):
        assert page.row(column) == [
            *(
                f"{part[column].mean():.4g} ± {part[column].std(ddof=0):.3g}"
                for part in (real, new)
            ),
            f"{ks_2samp(real[column], new[column]).statistic:.3f}",
        ]
    shares = real.plan.value_counts(normalize=True) - new.plan.value_counts(normalize=True)
    plan = shares.abs().idxmax()
    assert page.row(f"plan: {plan}") == [
        *(f"{(part.plan == plan).mean():.1%}" for part in (real, new)),
        f"{shares.abs().sum() / 2:.3f}",
    ]

    numbers = StandardScaler().fit_transform(rows[["spend", "calls", "months"]]).clip(-3, 3)
    features = np.hstack([numbers, pd.get_dummies(rows.plan)])[~rows.ballast_synthetic]
    expected = 100 * PCA(2).fit(features).explained_variance_ratio_
    found = re.findall(r"Component \d \((\d+)%", page.text)
    assert list(map(int, found)) == pytest.approx(expected, abs=1)


def test_a_large_table_is_sampled_and_its_rows_are_unchanged(remote):
    blobs(30_000, 5000).to_parquet(remote.folder / "in.parquet")
    flags = ["--clean", "tomek", "--synthetic-only"]
    _, page = report(remote, "oversample", "in.parquet", "-o", "one.csv", *flags)
    remote.run("oversample", "in.parquet", "-o", "two.csv", *flags)
    assert remote.read("one.csv") == remote.read("two.csv")
    assert "a sample of 4,000 real rows and 2,000 new ones" in page.text
    assert max(float(page.row(f"x{i}")[2]) for i in range(4)) < 0.08
    assert len(remote.read("page.html")) < 100_000


@pytest.mark.parametrize(
    ("name", "text", "flags", "expected"),
    [
        ("in.csv", "x,label\n1,a\n2,b\n", [], "no new rows"),
        ("in.csv", "x,label\n1,a\n1,a\n1,b\n", [], "(0% of the variance)"),
        ("in.csv", "x,label\n1,a\n2,a\ninf,b\n", ["--method", "random"], "cannot be compared"),
        ("in.csv", "id,label\n1,a\n2,a\n3,b\n", ["--method", "random"], "1 new"),
        ("in.libsvm", "1 2000000000:1e300\n1 1:1\n0 7:-1e300\n", ["--method", "random"], "[7]"),
    ],
)
def test_awkward_tables(remote, name, text, flags, expected):
    (remote.folder / name).write_text(text)
    _, page = report(remote, "oversample", name, "-o", "/dev/null", *flags)
    assert expected in page.text
    assert not re.search(r"\bnan\b", remote.read("page.html").decode())


def test_evaluation_and_regression(remote, table):
    remote.run("train", "in.csv", "-o", "model")
    job, page = report(remote, "evaluate", "model", "in.csv")
    assert f"ROC AUC{job['evaluate']['metrics']['roc_auc']:.3f}" in page.text
    for each in job["evaluate"]["classes"]:
        assert page.row(each["label"]) == list(map(str, each["predicted_as"]))
    job, page = report(remote, "tune", "in.csv", "--type", "nu-svr", "--label", "spend")
    assert f"R squared{job['tune']['validation']['metrics']['r2']:.3f}" in page.text


@pytest.mark.usefixtures("table")
def test_a_detached_job_keeps_its_report(remote):
    command = ["tune", "in.csv", "-c", 1, "-g", 1, "-o", "model", "--report", "page.html"]
    started = remote.run(*command, "--detach")
    job = started.stdout.strip()
    assert f"fetch {job} -o model --report page.html" in started.stderr
    remote.run("jobs", "fetch", job, "-o", "later", "--report", "later.html")
    remote.run(*command)
    assert remote.read("later.html") == remote.read("page.html")
    assert remote.read("later") == remote.read("model")
    assert not any(listed["report"] for listed in remote.json("jobs", "list")["jobs"])

    bare = remote.json(*command[:6])["id"]
    assert "has no report" in remote.refuses("jobs", "fetch", bare, "--report", "other.html")


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("in.csv", "would replace the input"),
        ("./out.csv", "the same file"),
        ("-", "a local file"),
        ("absent/page.html", "absent"),
    ],
)
def test_a_report_that_cannot_be_saved_stops_the_job_before_it_starts(ballast, path, message):
    assert message in ballast.refuses("oversample", "in.csv", "-o", "out.csv", "--report", path)


def test_a_page_has_the_jobs_warnings(private):
    blobs(60, 3).to_parquet(private.folder / "in.parquet")
    _, page = report(private, "tune", "in.parquet", "-c", 1, "-g", 1)
    assert "Warning: the scores leave out 2 of the 5 folds" in page.text


def test_tuning_shows_only_the_rows_that_were_trained_on(private):
    frame = blobs(60, 20)
    frame.assign(w=(frame.groupby("label").cumcount() >= 5) * 1.0).to_parquet(
        private.folder / "in.parquet"
    )
    flags = ["--label", "label", "--weight", "w", "-c", 1, "-g", 1]
    _, page = report(private, "tune", "in.parquet", *flags)
    assert "70 real rows and 40 new ones" in page.text
