"""Tasks that fail, daemons that restart or are lost, and secrets."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import ballast
import pyarrow as pa
import pytest
from ballast._connection import RetryTimer
from ballast.spark import Oversampled, Oversampler, _transport
from faults import kill, metric, reboot_before_sealing, restart
from frames import assert_same_rows, counts, frame_of
from harness import free_addresses, wait_until
from pyspark import TaskContext, cloudpickle
from pyspark.ml import Estimator
from pyspark.sql import functions as sql
from tables import blobs


def test_tasks_that_fail_once_neither_add_nor_lose_rows(spark, client, server, monkeypatch):
    def fails_after(task):
        """As if the work were done, and its result lost: what a speculative twin leaves, too."""

        def run(*arguments):
            yield from task(*arguments)
            if TaskContext.get().attemptNumber() == 0:
                raise RuntimeError("the first attempt fails")

        return run

    # An executor finds the real task under that name.
    for name in ("_send_partition", "_read_partitions"):
        task = lambda *arguments, name=name: getattr(_transport, name)(*arguments)  # noqa: E731
        monkeypatch.setattr(_transport, name, fails_after(task))
    uploads, reads = ({"method": method, "code": "OK"} for method in ("UploadPart", "ReadRows"))
    expected = client.oversample(blobs()).result()
    before = [metric(server, "ballast_rpcs_total", **labels) for labels in (uploads, reads)]
    oversampler = Oversampler(server=server.address, numPartitions=2)
    assert_same_rows(oversampler.transform(frame_of(spark, blobs())), expected)
    after = [metric(server, "ballast_rpcs_total", **labels) for labels in (uploads, reads)]
    assert (after[0] - before[0], after[1] - before[1]) == (4, 4)


def test_rows_that_change_between_scans_are_refused(spark, server, tmp_path):
    def grows(batches):
        for batch in batches:
            yield batch.slice(0, 40 if (tmp_path / "seen").exists() else 30)
        (tmp_path / "seen").touch()

    rows = spark.range(0, 40, 1, 1).selectExpr("sin(id) as x", "id > 20 as label")
    with pytest.raises(ballast.PreconditionError, match="leave the param checkpoint on"):
        Oversampler(server=server.address, checkpoint=False).transform(
            rows.mapInArrow(grows, rows.schema)
        )


def test_executors_that_cannot_reach_the_daemon_end_the_upload(
    spark, server, monkeypatch, tmp_path
):
    def elsewhere(route, dataset_id, batches):
        (tmp_path / str(TaskContext.get().partitionId())).touch()
        return _transport._send_partition(replace(route, target=absent), dataset_id, batches)

    (absent,) = free_addresses(1)
    monkeypatch.setattr(_transport, "_send_partition", elsewhere)
    rows = spark.range(0, 400, 1, 20).selectExpr("sin(id) as x", "id % 5 = 0 as label")
    with pytest.raises(ballast.UnavailableError, match=f"^on an executor.*{absent}") as caught:
        Oversampler(server=server.address, retrySeconds=0.05).transform(rows)
    assert "\n" not in str(caught.value)
    assert len(list(tmp_path.iterdir())) < 20


def test_a_daemon_restarts_in_mid_read(spark, start_daemon, tmp_path):
    def pauses_once(batches):
        for batch in batches:
            yield batch
            (tmp_path / "reading").touch()
            for _ in range(6000):
                if (tmp_path / "restarted").exists():
                    break
                time.sleep(0.01)
        assert TaskContext.get().attemptNumber() == 0

    def digest(frame):
        return frame.select(sql.count("*"), sql.bit_xor(sql.xxhash64("*"))).first()

    daemon = start_daemon()
    oversampler = Oversampler(server=daemon.address, counts={1: 300_030}, numPartitions=1)
    rows = oversampler.setSyntheticOnly(True).transform(frame_of(spark, blobs(features=30)))
    expected = digest(rows)
    with ThreadPoolExecutor(1) as background:
        reading = background.submit(digest, rows.mapInArrow(pauses_once, rows.schema))
        wait_until(lambda: (tmp_path / "reading").exists() or reading.done(), "the read to start")
        restart(daemon)
        (tmp_path / "restarted").touch()
        assert reading.result() == expected
    assert expected[0] == 300_000
    assert 0 < metric(daemon, "ballast_downloaded_bytes_total") < 300_000 * 31 * 8


def read_in_attempt(number, job, monkeypatch):
    """What a task does to read all of a job's rows, in this process."""
    context = SimpleNamespace(attemptNumber=lambda: number)
    monkeypatch.setattr(_transport, "TaskContext", SimpleNamespace(get=lambda: context))
    route = _transport.Route.of(job._connection, None)
    return _transport.Rows(route, job.id, 0, job.summary.rows_out).read()


@pytest.mark.parametrize(("attempt", "seconds"), [(0, 60), (1, 3)])
def test_only_a_reads_first_attempt_waits_long_for_a_lost_daemon(
    start_daemon, monkeypatch, attempt, seconds
):
    daemon = start_daemon()
    with ballast.connect(daemon.address) as client:
        batches = read_in_attempt(attempt, client.oversample(blobs()), monkeypatch)
    kill(daemon)
    granted = []
    monkeypatch.setattr(RetryTimer, "pause", lambda one, until: granted.append(one._seconds))
    with pytest.raises(ballast.UnavailableError, match=daemon.address):
        next(batches)
    assert granted == [seconds]


def test_a_later_attempt_that_has_begun_waits_out_a_restart(start_daemon, monkeypatch):
    monkeypatch.setattr(_transport, "FAILOVER_SECONDS", 0)
    daemon = start_daemon()
    with ballast.connect(daemon.address) as client:
        job = client.oversample(pa.table(blobs()), counts={1: 2_000_000})
        expected = job.result()
        batches = read_in_attempt(1, job, monkeypatch)
    first = next(batches)
    restart(daemon)
    assert pa.Table.from_batches([first, *batches]).equals(expected)
    assert metric(daemon, "ballast_downloaded_bytes_total") > 0


def test_partitions_that_a_machine_lost_are_sent_again(spark, client, start_daemon, monkeypatch):
    expected = client.oversample(blobs()).result()
    daemon = start_daemon()
    seals = reboot_before_sealing(daemon, monkeypatch, times=1)
    balanced = Oversampler(server=daemon.address).transform(frame_of(spark, blobs()))
    assert_same_rows(balanced, expected)
    assert len(seals) == 2


def test_groups_are_spread_over_two_daemons_and_survive_a_loss(spark, start_daemon):
    daemons = [start_daemon(), start_daemon()]
    table = blobs(200, 60).assign(shop=lambda rows: rows.index % 6, row=range(260))
    rows = frame_of(spark, table)
    oversampler = Oversampler(
        server=[daemon.address for daemon in daemons], groupCol="shop", k=2, retrySeconds=0.3
    ).setParams(lineage=True, rowNumberCol="row", syntheticOnly=True)
    new = oversampler.transform(rows).toPandas()
    read = [metric(daemon, "ballast_rows_read_total") for daemon in daemons]
    assert (sum(read), min(read) > 0, len(new)) == (60, True, 140)
    for parents in (new.ballast_base, new.ballast_neighbor):
        assert table.shop[parents].tolist() == new.shop.tolist()
    assert set(new.ballast_base.value_counts()) == {2, 3}
    kill(daemons[0])
    assert_same_rows(oversampler.transform(rows), new)


def test_a_fit_starts_over_if_its_daemon_is_lost_while_it_reads(spark, start_daemon):
    daemons = [start_daemon(), start_daemon()]
    seen = []

    class Counter(Estimator):
        def _fit(self, dataset):
            if not seen:
                kill(max(daemons, key=lambda one: metric(one, "ballast_rows_added_total")))
            seen.append("fit")
            seen.append(counts(dataset))
            return self

    servers = [daemon.address for daemon in daemons]
    Oversampled(estimator=Counter(), server=servers, retrySeconds=0.1).fit(frame_of(spark, blobs()))
    assert seen == ["fit", "fit", {0: 200, 1: 200}]


def test_the_token_is_in_no_plan_and_no_saved_file(spark, guarded, secrets, tmp_path, monkeypatch):
    token = (secrets / "token").read_bytes().strip()
    rows = frame_of(spark, blobs())
    tasks = []
    original = type(rows).mapInArrow

    def recorded(frame, task, schema):
        tasks.append(cloudpickle.dumps(task))
        return original(frame, task, schema)

    monkeypatch.setattr(type(rows), "mapInArrow", recorded)
    oversampler = Oversampler(server=guarded, tlsCa=str(secrets / "ca.pem"))
    # Only the driver has this variable, and does not pass it on.
    with monkeypatch.context() as patch:
        patch.setenv("BALLAST_TOKEN", token.decode())
        with pytest.raises(ballast.UnauthenticatedError, match="on an executor"):
            oversampler.transform(rows)
    oversampler.setTokenFile(str(secrets / "token"))
    assert counts(oversampler.transform(rows)) == {0: 200, 1: 200}
    oversampler.save(str(tmp_path / "saved"))
    assert Oversampler.load(str(tmp_path / "saved")).getTokenFile() == str(secrets / "token")
    saved = [path.read_bytes() for path in Path(tmp_path).rglob("part-*")]
    assert (len(tasks), len(saved)) == (3, 1)
    assert not any(token in contents for contents in tasks + saved)
