"""Oversampling rows that have several labels, and the ways in which a table may give those."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

NAMES = ["a", "b", "c", "d", "e"]
RARE = [3, 4]


def tagged(rows=600, seed=0):
    """Three features, and five labels that overlap. The last two are rare."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)).round(4)
    scores = x @ random.normal(size=(3, 5)) + random.normal(size=(rows, 5))
    shares = [0.5, 0.4, 0.25, 0.06, 0.04]
    return x, scores > [np.quantile(scores[:, i], 1 - share) for i, share in enumerate(shares)]


def with_flags(x, y):
    return pd.DataFrame(x, columns=["x0", "x1", "x2"]).join(pd.DataFrame(y * 1, columns=NAMES))


def oversample(ballast, frame, *flags):
    """The job, and the new rows."""
    frame.to_csv(ballast.folder / "in.csv", index=False)
    job = ballast.json("oversample", "in.csv", "-o", "out.csv", *flags)
    assert ballast.read("out.csv").startswith(ballast.read("in.csv"))
    return job, pd.read_csv(ballast.folder / "out.csv", dtype={"tags": str})[len(frame) :]


def expected_labels(x, y, k=5):
    """The base, its neighbours and the labels of each new row, by brute force."""
    for label in RARE:
        bag = np.flatnonzero(y[:, label])
        nearest = bag[((x[bag, None] - x[bag]) ** 2).sum(axis=2).argsort(axis=1)[:, : k + 1]]
        for base, voters in zip(bag, nearest, strict=True):
            yield base, voters[1:], y[voters].sum(axis=0) > (k + 1) / 2


@pytest.mark.parametrize("k", [4, 5])
def test_the_rows_follow_the_paper(remote, device, k):
    x, y = tagged()
    ratios = y.sum(axis=0).max() / y.sum(axis=0)
    assert np.flatnonzero(ratios > ratios.mean()).tolist() == RARE
    flags = ["--labels", "a,b,c,d,e", "--lineage", "--scale", "none", "-k", k, "--device", device]
    with_flags(x, y).to_parquet(remote.folder / "in.parquet")
    job = remote.json("oversample", "in.parquet", "-o", "out.parquet", *flags)
    new = pd.read_parquet(remote.folder / "out.parquet")[len(x) :]
    bases, neighbors, labels = map(np.array, zip(*expected_labels(x, y, k), strict=True))
    assert new.ballast_base.tolist() == bases.tolist()
    others = new.ballast_neighbor.to_numpy(int)
    assert (neighbors == others[:, None]).any(axis=1).all()
    assert (new[NAMES].to_numpy() == labels).all()
    assert (labels != y[bases]).any()
    stepped = x[bases] + new[["ballast_step"]].to_numpy() * (x[others] - x[bases])
    assert new[["x0", "x1", "x2"]].to_numpy() == pytest.approx(stepped)

    summary = job["oversample"]
    assert job["spec"]["oversample"]["method"] == "MLSMOTE"
    assert summary["rows_added"] == len(bases)
    assert [one["label"] for one in summary["classes"]] == NAMES
    assert [one["rows_in"] for one in summary["classes"]] == y.sum(axis=0).tolist()
    assert [one["rows_added"] for one in summary["classes"]] == labels.sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("flags", "rows"),
    [("--ratio 0.5", 150 - 36 + 150 - 24), ("--count c=160 --count e=30", 10 + 6)],
)
def test_sizes(remote, flags, rows):
    frame = with_flags(*tagged())
    _, new = oversample(remote, frame, "--labels", "a,b,c,d,e", *flags.split())
    assert len(new) == rows


def test_flags_keep_their_spelling_and_unlabelled_rows_pass(private):
    x, y = tagged()
    frame = with_flags(x, y)
    frame = frame.assign(a=np.where(y[:, 0], "Yes", "No"), b=y[:, 1], c=y[:, 2] * 1.0)
    frame.loc[len(frame), ["x0", "x1", "x2"]] = 0.5
    flags = ["--labels", "a,b,c,d,e", "--scale", "none", "--report", "report.html"]
    job, new = oversample(private, frame, *flags)
    labels = np.array([one for _, _, one in expected_labels(x, y)])
    assert job["oversample"]["rows_unlabelled"] == 1
    assert new.a.tolist() == np.where(labels[:, 0], "Yes", "No").tolist()
    assert new.b.tolist() == labels[:, 1].tolist()
    assert "60 new ones" in private.read("report.html").decode()


AWKWARD = ["a, b", "b's", "c|d; e", 'd "e"', "e (f)"]


@pytest.mark.parametrize(
    ("names", "spell"),
    [
        (NAMES, ",".join),
        (NAMES, "|".join),
        (NAMES, "; ".join),
        (NAMES, repr),
        (["(a)", "b's", "c d", "d 'e'", "e (f)"], ", ".join),
        (AWKWARD, repr),
        (AWKWARD, json.dumps),
        (AWKWARD, lambda names: repr(tuple(names))),
        (AWKWARD, lambda names: str(np.array(names))),
        (NAMES, lambda names: "{" + repr(names)[1:-1] + "}" if names else "set()"),
        (range(5), lambda names: str(np.array(names))),
    ],
)
def test_text_that_lists_the_labels(remote, names, spell):
    def cell(flags):
        return spell([name for name, has in zip(names, flags, strict=True) if has])

    x, y = tagged()
    frame = pd.DataFrame(x, columns=["x0", "x1", "x2"]).assign(tags=[cell(row) for row in y])
    job, new = oversample(remote, frame, "--labels", "tags", "--scale", "none")
    assert [int(one["rows_in"]) for one in job["oversample"]["classes"]] == y.sum(axis=0).tolist()
    assert new.tags.tolist() == [cell(labels) for _, _, labels in expected_labels(x, y)]


@pytest.mark.parametrize("kind", [pa.list_(pa.string()), pa.large_list(pa.int16())])
def test_a_column_of_lists_keeps_its_type(remote, kind):
    x, y = tagged()
    names = np.array(NAMES if kind.value_type == pa.string() else [2, 3, 10, 11, 200])
    tags = pa.array([names[row].tolist() for row in y], kind)
    table = pa.table({"x0": x[:, 0], "x1": x[:, 1], "x2": x[:, 2], "tags": tags})
    pq.write_table(table, remote.folder / "in.parquet")
    flags = ["--labels", "tags", "--scale", "none"]
    remote.run("oversample", "in.parquet", "-o", "out.parquet", *flags)
    written = pq.read_table(remote.folder / "out.parquet")["tags"]
    assert written.type == kind
    expected = [names[labels].tolist() for _, _, labels in expected_labels(x, y)]
    assert written.to_pylist() == tags.to_pylist() + expected


def test_libsvms_multi_label_lines(ballast):
    x, y = tagged()
    assert not y.any(axis=1).all()
    dump_svmlight_file(x, y * 1, str(ballast.folder / "in"), multilabel=True, zero_based=False)
    seen = ballast.json("inspect", "in")["inspect"]["classes"]
    assert [(one["label"], one["rows"]) for one in seen] == list(
        zip("01234", y.sum(axis=0), strict=True)
    )
    job = ballast.json("oversample", "in", "-o", "out")
    assert job["spec"]["oversample"]["method"] == "MLSMOTE"
    assert "ratio" not in job["spec"]["oversample"]
    assert ballast.read("out").startswith(ballast.read("in"))
    rows, labels = load_svmlight_file(ballast.folder / "out", multilabel=True)
    expected = [*y, *(one for _, _, one in expected_labels(x, y))]
    assert labels == [tuple(np.flatnonzero(row)) for row in expected]

    # Parquet remembers that its column holds sets.
    ballast.run("oversample", "in", "-o", "same.parquet", "--count", "0=1")
    ballast.run("oversample", "same.parquet", "-o", "again.svm")
    again, labels_again = load_svmlight_file(ballast.folder / "again.svm", multilabel=True)
    assert labels_again == labels
    assert (again != rows).nnz == 0


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("1 1:1\n 1:2\n0 1:3\n", "", "line 2: '1:2' is not a label"),
        ("1,2 1:1\n1,x 1:2\n", "", "line 2: '1,x' is not a label"),
        ("1,2 1:1\n1, 1:2\n", "", "line 2: '1,' is not a label"),
        ("1,2 1:1\n1 1:2\n", "--method smote", "gives a row several labels"),
    ],
)
def test_refusals_of_lines(remote, text, flags, message):
    (remote.folder / "in.svm").write_text(text)
    assert message in remote.refuses("oversample", "in.svm", "-o", "out.svm", *flags.split())


@pytest.mark.parametrize(
    ("cell", "flags", "message"),
    [
        (2, "--labels a,b", "row 8, column 'b': '2' does not say whether"),
        (None, "--labels a,b", "row 8, column 'b': the cell is missing"),
        (1, "--labels a,z", "there is no label column 'z'"),
        (1, "--labels a,b,a", "names column 'a' twice"),
        (1, "--labels a,b --label c", "not both"),
        (1, "--labels a,b --method adasyn", "is for the mlsmote method"),
        (1, "--labels a,b --clean tomek", "does not apply to the mlsmote method"),
        (1, "--labels a,b --categorical a", "cannot have two roles"),
        (1, "--labels x0", "is not a label"),
        (1, "--method mlsmote", "name them in --labels"),
        (1, "--labels a,e -o out.svm", "cannot hold several columns of labels"),
    ],
)
def test_refusals_of_tables(remote, cell, flags, message):
    frame = with_flags(*tagged()).astype({"b": "Int64"})
    frame.loc[7, "b"] = cell
    frame.to_csv(remote.folder / "in.csv", index=False)
    output = [] if "-o" in flags.split() else ["-o", "out.csv"]
    assert message in remote.refuses("oversample", "in.csv", *output, *flags.split())
