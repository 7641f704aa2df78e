"""The steps that the daemon plans for a table in partitions."""

import ballast
import pytest
from ballast import _wire
from ballast._planning import next_step
from tables import blobs

COLUMNS = {"x": "FRACTIONAL", "label": "INTEGER"}
NUMERIC = {"columns": [{"name": "x", "role": "NUMERIC"}, {"name": "label", "role": "LABEL"}]}


def classes(sizes):
    return {"classes": [{"label": label, "rows": rows} for label, rows in sizes.items()]}


SMALL, LARGE = classes({"0": 100, "1": 28}), classes({"0": 10**6, "1": 10**5})


@pytest.fixture
def plan(client):
    def step(*outcomes, columns=COLUMNS, request=None, **options):
        message = _wire.new(
            "PlanOversamplingRequest",
            options={"label": "label"} | options,
            columns=[{"name": name, "type": kind} for name, kind in columns.items()],
            outcomes=outcomes,
            **(request or {}),
        )
        return next_step(client._pool, message, "python")

    return step


@pytest.mark.parametrize("ratio", [0.28, 0.285, 0.29, 1.5])
def test_sizes_are_those_of_a_job(plan, client, ratio):
    (job,) = plan(SMALL, ratio=ratio).run.jobs
    added = client.oversample(blobs(100, 28), ratio=ratio).summary.rows_added
    assert (job.labels, job.rows, dict(job.options.counts)) == (["1"], 28, {"1": 28 + added})
    assert not job.options.HasField("ratio")


def test_counts_name_a_class_by_its_value(plan):
    (job,) = plan(classes({"0.0": 100, "1.0": 28}), counts={"1": 30, "0.0": 5}).run.jobs
    assert dict(job.options.counts) == {"1.0": 30}


@pytest.mark.parametrize(
    ("options", "rows", "jobs"),
    [
        ({}, 100_000, 3),
        ({"method": "RANDOM"}, 100_000, 1),
        ({"method": "RANDOM", "shrinkage": 1}, 1_100_000, 1),
        ({"clean": "TOMEK"}, 1_100_000, 1),
        *(
            ({"method": method}, 1_100_000, 1)
            for method in ("BORDERLINE1", "BORDERLINE2", "ADASYN", "SVM", "KMEANS")
        ),
    ],
    ids=str,
)
def test_what_each_method_is_sent_and_whether_it_is_divided(plan, options, rows, jobs):
    run = plan(LARGE, request={"daemons": 3}, **options).run
    assert [job.rows for job in run.jobs] == [rows] * jobs
    shares = [(job.options.share.index, job.options.share.count) for job in run.jobs]
    assert shares == ([(0, 3), (1, 3), (2, 3)] if jobs == 3 else [(0, 0)])


@pytest.mark.parametrize(("rows", "jobs"), [(14_000, 1), (15_000, 2), (20_000, 4), (10**5, 8)])
def test_a_share_has_at_least_a_hundred_million_pairs(plan, rows, jobs):
    assert len(plan(classes({"0": 10**6, "1": rows}), request={"daemons": 8}).run.jobs) == jobs


@pytest.mark.parametrize("labels", [["No", "Yes", "yes "], ["No", "Yes", " "], ["1", "2", "?"]])
def test_labels_that_may_be_respelt_need_every_row(plan, labels):
    counted = classes(dict(zip(labels, [50, 20, 1], strict=True)))
    columns = COLUMNS | {"label": "TEXT"}
    (whole,) = plan(counted, columns=columns, request={"shares": 3}).run.jobs
    assert (whole.labels, whole.rows) == ([], 71)
    (exact,) = plan(counted, columns=columns, request={"exact_text": True}).run.jobs
    assert exact.rows == 21


def test_groups_go_to_shards_unless_shares_are_asked_for(plan):
    given = {"columns": COLUMNS | {"shop": "TEXT"}, "group": "shop"}
    assert plan(request={"daemons": 3, "shares": 3}, **given).count_classes.shards == 1
    assert plan(request={"daemons": 3}, **given).count_classes.shards == 3
    entries = [("0", 1, 100), ("1", 0, 10), ("1", 2, 30)]
    counted = {"classes": [{"label": c, "shard": s, "rows": n} for c, s, n in entries]}
    jobs = plan(counted, request={"daemons": 3}, **given).run.jobs
    assert [(job.shard, job.rows, job.options.counts["1"]) for job in jobs] == [
        (2, 30, 75),
        (0, 10, 25),
    ]


def test_a_column_of_features_leaves_the_others_carried(plan):
    columns = COLUMNS | {"features": "VECTOR", "other": "VECTOR"}
    assert plan(columns=columns).count_classes.vectors == ["features"]
    (job,) = plan(SMALL, columns=columns, request={"features": "other"}).run.jobs
    assert (job.options.numeric, job.options.carry) == (["other"], ["x", "features"])


def share(*runs, rows=None):
    listed = [{"position": position, "rows": size} for position, size in runs]
    return NUMERIC | {"runs": listed, "rows_out": rows or sum(size for _, size in runs)}


def test_the_runs_of_shares_are_put_in_order(plan):
    outcome = {"summaries": [share((0, 14), (28, 3)), share((14, 14), (31, 5))]}
    result = plan(SMALL, outcome, request={"shares": 2}).result
    ranges = [(one.job, one.begin_row, one.end_row) for one in result.ranges]
    assert ranges == [(0, 0, 14), (1, 0, 14), (0, 14, 17), (1, 14, 19)]
    assert result.originals


@pytest.mark.parametrize(
    "second",
    [share((15, 14)), share((13, 14)), share(rows=72)],
    ids=["gap", "overlap", "undivided"],
)
def test_shares_that_do_not_fit_together_are_refused(plan, second):
    with pytest.raises(ballast.PreconditionError, match="same release"):
        plan(SMALL, {"summaries": [share((0, 14)), second]}, request={"shares": 2})


@pytest.mark.parametrize(
    ("outcomes", "given", "message"),
    [
        ([], {"label": "2"}, "exact name of a column"),
        ([], {"ratio": 0}, "above 0"),
        ([], {"share": {"count": 2}}, "the plan sets it"),
        ([], {"request": {"shares": 257}}, "from 1 to 256, not 257"),
        ([], {"request": {"features": "x"}}, "column of vectors"),
        ([{}], {}, "outcome 1 .* at least one class"),
        ([{"classes": [{"label": "0", "rows": 5, "shard": 1}]}], {}, "shards below 1"),
        ([classes({"0": 5})], {}, "only one class"),
        ([SMALL], {"counts": {"2": 5}}, "no class is called exactly '2'"),
        ([SMALL], {"counts": {"1": 30, "1.0": 31}}, "two counts"),
        ([SMALL, {}], {}, "outcome 2 .* each of its 1 jobs"),
        ([SMALL, {"refused": True}], {"method": "SVM"}, "outcome 2"),
        ([SMALL, {"summaries": [NUMERIC]}, {}], {}, "needs 2 outcomes, but there are 3"),
    ],
)
def test_a_wrong_request_is_refused(plan, outcomes, given, message):
    with pytest.raises(ballast.InvalidInputError, match=message):
        plan(*outcomes, **given)


@pytest.fixture
def thinning(client):
    def step(*outcomes, **options):
        message = _wire.new(
            "PlanUndersamplingRequest",
            options={"label": "label"} | options,
            columns=[{"name": name, "type": kind} for name, kind in COLUMNS.items()],
            outcomes=outcomes,
        )
        return next_step(client._pool, message, "python")

    return step


def test_each_row_has_the_same_chance_whatever_the_size_of_its_shard(thinning):
    sizes = [90_000, 9_000, 1_000]
    whole = classes({"0": sum(sizes), "1": 4})
    assert thinning(whole).count_classes.shards == len(sizes)
    sharded = classes({"1": 4})
    sharded["classes"] += [{"label": "0", "shard": i, "rows": n} for i, n in enumerate(sizes)]
    kept = [0, 0, 0]
    for seed in range(500):
        keep = thinning(whole, sharded, seed=seed).keep
        assert sum(one.rows for one in keep.rows) == 8
        for one in keep.rows:
            kept[one.shard] += one.rows * (one.label == "0")
    # The means are 1800, 180 and 20, and the standard deviations 11, 11 and 4.4.
    assert abs(kept[0] - 1800) < 44
    assert abs(kept[2] - 20) < 18
    assert "has only 4 rows" in keep.warnings[0]


def test_a_wrong_request_to_undersample_is_refused(thinning):
    for outcomes, options, message in [
        ([], {"label": "y"}, "exact name of a column"),
        ([], {"row_numbers_only": True}, "a plan gives the rows"),
        ([{}], {}, "outcome 1 does not answer its step"),
        ([SMALL, SMALL], {}, "needs 1 outcomes, but there are 2"),
        ([classes({"0": 5})], {}, "only one class"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=message):
            thinning(*outcomes, **options)
