"""One table's search is divided among several daemons, and gives the rows that one daemon does."""

import ballast
import numpy as np
import pytest
from ballast._job import Job
from ballast.spark import Oversampler
from faults import kill, metric
from frames import assert_same_rows, frame_of
from tables import blobs

# Two classes grow, each by some whole passes over its rows and then a sample of them.
TABLE = blobs(400, 150).assign(
    label=lambda rows: np.where((rows.label == 1) & (rows.index % 3 == 0), 2, rows.label)
)


@pytest.fixture
def daemons(start_daemon):
    return [start_daemon() for _ in range(3)]


def oversampler_on(daemons, **params):
    return Oversampler(server=[one.address for one in daemons], retrySeconds=0.3, **params)


def bases_searched(daemon):
    """For each job that it has, in ascending order."""
    with ballast.connect(daemon.address) as client:
        return sorted(job.oversample.bases_searched for job in client.jobs())


def test_a_large_search_is_divided_without_being_asked(spark, client, daemons):
    table = blobs(40_000, 18_000, features=2)
    expected = client.oversample(table, synthetic_only=True).result()
    new = oversampler_on(daemons, syntheticOnly=True).transform(frame_of(spark, table))
    assert_same_rows(new, expected)
    assert [bases_searched(one) for one in daemons] == [[6000]] * 3
    assert sum(metric(one, "ballast_rows_added_total") for one in daemons) == 22_000


@pytest.mark.parametrize("finished", [False, True], ids=["just submitted", "already finished"])
def test_the_share_of_a_killed_daemon_goes_to_another(
    spark, client, daemons, monkeypatch, finished
):
    expected = client.oversample(TABLE).result()
    wait, killed = Job.wait, []

    def wait_and_kill(job):
        if not killed:
            if finished:
                wait(job)
            killed.extend(one for one in daemons if one.address == job.server)
            kill(killed[0])
        return wait(job)

    monkeypatch.setattr(Job, "wait", wait_and_kill)
    oversampler = oversampler_on(daemons, numShares=3, numPartitions=4)
    assert_same_rows(oversampler.transform(frame_of(spark, TABLE)), expected)
    left = [bases_searched(one) for one in daemons if one not in killed]
    assert sorted(map(len, left)) == [1, 2]
    assert sum(map(sum, left)) == 150
    assert max(map(max, left)) <= 51


def test_a_method_that_cannot_be_divided_runs_on_one_daemon(spark, client, daemons):
    expected = client.oversample(TABLE, method="adasyn").result()
    oversampler = oversampler_on(daemons, method="adasyn", numShares=3)
    assert_same_rows(oversampler.transform(frame_of(spark, TABLE)), expected)
    assert sorted(metric(one, "ballast_jobs_total") for one in daemons) == [0, 0, 1]
