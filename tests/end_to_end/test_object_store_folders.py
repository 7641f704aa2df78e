"""Folders of parts in a real MinIO: one whole output, whatever fails or runs at the same time."""

import itertools
import re
import signal
from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from harness import TIMEOUT, Ballast, Daemon, wait_until
from minio import BUSY
from store_failures import NEW, OLD, Faults, replace_under_faults, rows_of
from tables import files_in

pytestmark = pytest.mark.usefixtures("table", "relay")


def objects_in(bucket, prefix):
    keys = (key for key in bucket.keys() if key.startswith(prefix))  # noqa: SIM118 (not a dict)
    return {key.removeprefix(prefix): bucket.get(key) for key in keys}


def visible_keys(bucket):
    return [key for key in bucket.keys() if "/.ballast-" not in key]  # noqa: SIM118 (not a dict)


def test_a_folder_of_parts_is_written_and_replaced(operated, bucket, table):
    table.assign(plan=table.plan + " 5%/é+").to_csv(operated.folder / "in.csv", index=False)
    output = f"{bucket.uri}/team/out"
    for column in ("churn", "plan"):
        for name in (output, "out"):
            operated.run("oversample", "in.csv", "-o", name, "--partition-by", column)
        found, expected = objects_in(bucket, "team/out/"), files_in(operated.folder / "out")
        assert found.pop("_SUCCESS").startswith(expected.pop("_SUCCESS"))
        assert found == expected
    assert operated.json("inspect", output)["inspect"]["rows"] == 400

    job = ["oversample", "in.csv", "-o", f"{output}/"]
    assert "replace the input" in operated.refuses("oversample", f"{output}/plan=*", *job[2:])
    bucket.put("team/out/mine", b"mine")
    before = objects_in(bucket, "")
    assert "it holds 'mine'" in operated.refuses(*job)
    assert "an object has that name" in operated.refuses(*job[:-1], f"{output}/mine/")
    assert objects_in(bucket, "") == before
    bucket.store.delete_file(f"{bucket.name}/team/out/mine")
    bucket.put("team/out/_SUCCESS", before["team/out/_SUCCESS"][:-1] + b"?")  # Another's output.
    assert "--allow-replace" in operated.refuses(*job)


def test_a_cancelled_job_leaves_the_old_folder(operated, bucket, relay):
    job = ["oversample", "in.csv", "-o", f"{bucket.uri}/team/out", "--partition-by", "plan"]
    operated.run(*job)
    before = objects_in(bucket, "")
    relay.requests.clear()
    with operated.start(*job, "--count", "leave=1000000000") as run:
        wait_until(lambda: relay.seen("plus/part-00000"), "some parts")
        run.send_signal(signal.SIGINT)
        assert run.wait(TIMEOUT) != 0
    wait_until(lambda: bucket.keys() == sorted(before), "the new parts to be deleted")
    assert objects_in(bucket, "") == before


@pytest.mark.parametrize(
    ("request_", "is_readable"),
    [
        (r"^PUT .*/\.ballast-\w+/plan.*plus", True),
        (r"^PUT .*/out/plan.*plus", False),
        ("^GET .*prefix=.*INCOMPLETE", False),
    ],
    ids=["uploading", "copying", "last"],
)
def test_a_killed_daemon_leaves_the_old_output_or_the_new_one(
    private, bucket, relay, tmp_path_factory, request_, is_readable
):
    def read():
        return pq.read_table(f"{bucket.name}/out", filesystem=bucket.store)

    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", bucket.uri) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        job = ["oversample", "in.csv", "-o", f"{bucket.uri}/out", "--partition-by", "plan"]
        remote.run(*job, "--ratio", 0.5)

        def kill(request):
            if re.search(request_, request):
                daemon.process.kill()
                return b""

        relay.meddle = kill
        remote.run(*job, "--retry", 0, code=1)
        daemon.process.wait()
        relay.meddle = lambda request: None
        if is_readable:
            assert read().num_rows == 300
        else:
            with pytest.raises(pa.ArrowInvalid, match="BALLAST_INCOMPLETE"):
                read()
            assert private.json("inspect", f"{bucket.uri}/out")["inspect"]["rows"] == 400
        daemon.spawn()
        daemon.wait_until_ready()
        remote.run("jobs", "watch", remote.json("jobs", "list")["jobs"][0]["id"])
    assert read().num_rows == 400
    assert len(visible_keys(bucket)) == 4


def test_a_folder_that_two_jobs_write_at_once_is_marked_incomplete(private, bucket, relay):
    def other_job(request):
        if re.search(r"^PUT .*/out/part-", request):
            bucket.put(
                "out/BALLAST_INCOMPLETE=true/marker.parquet",
                b"Ballast has not finished this folder.\nother",
            )

    relay.meddle = other_job
    assert "at the same time" in private.refuses("oversample", "in.csv", "-o", f"{bucket.uri}/out/")
    assert "out/BALLAST_INCOMPLETE=true/marker.parquet" in bucket.keys()  # noqa: SIM118
    assert private.json("inspect", f"{bucket.uri}/out")["inspect"]["rows"] == 400


@pytest.mark.parametrize(
    "requests",
    [
        r"^POST .*marker.*uploads|^PUT .*/out/plan.*plus|^GET .*/marker",
        pytest.param(r".", marks=pytest.mark.slow),
    ],
    ids=["some", "all"],
)
def test_a_job_that_overtakes_another_leaves_one_whole_output(
    private, bucket, minio, relay, requests
):
    job = ["oversample", "in.csv", "-o", f"{bucket.uri}/out"]
    whole = {}
    for name, flags in (("new", NEW), ("old", OLD)):
        private.run(*job, *flags)
        whole[rows_of(private, job[-1])] = name

    def overtake(request):
        if re.search(requests, request) and next(matches) == step:
            direct = {"AWS_ENDPOINT_URL": f"http://{minio.address}"}
            with private.start(*job, *OLD, env=direct) as other:
                other.communicate()
            overtakers.append(other.returncode)

    overtakers = []
    for step in itertools.count():
        matches, relay.meddle = itertools.count(), overtake
        with private.start(*job, *NEW) as overtaken:
            message = overtaken.communicate()[1]
        relay.meddle = lambda request: None
        found = whole[rows_of(private, job[-1])]
        assert overtaken.returncode == 0 or (found == "new" and "new output is whole" in message)
        if len(overtakers) == step:
            break
    assert overtakers == [0] * step
    assert step >= 3


@pytest.mark.parametrize(
    ("left_a_note", "deleted_success"), [(True, False), (True, True), (False, True)]
)
def test_a_job_that_deletes_the_marker_of_another_puts_its_own_back(
    private, bucket, relay, left_a_note, deleted_success
):
    def other_job(request):
        if re.search("^GET .*prefix=.*INCOMPLETE", request):
            relay.meddle = lambda request: None
            bucket.put("out/part-00000.parquet", b"The other job's part.")
            if left_a_note:
                bucket.put("out/.ballast-other/_CONFLICT", b"other")
            if deleted_success:
                bucket.store.delete_file(f"{bucket.name}/out/_SUCCESS")

    job = ["oversample", "in.csv", "-o", f"{bucket.uri}/out/"]
    relay.meddle = other_job
    assert "at the same time" in private.refuses(*job)
    assert private.json("inspect", job[-1])["inspect"]["rows"] == 400
    private.run(*job)
    assert visible_keys(bucket) == ["out/_SUCCESS", "out/part-00000.parquet"]


@pytest.mark.slow
@pytest.mark.parametrize("lasts", [True, False])
def test_a_failure_at_any_step_leaves_one_whole_output(
    private, bucket, relay, tmp_path_factory, monkeypatch, lasts
):
    faults, outcomes = Faults(), []
    relay.meddle = lambda request: BUSY if faults.strikes(request.split()[0]) else None
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", bucket.uri) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        for found in replace_under_faults(remote, f"{bucket.uri}/out", faults, lasts):
            outcomes.append(found)
            with suppress(pa.ArrowInvalid):  # Another reader may fail, but gets no mixture.
                rows = pq.read_table(f"{bucket.name}/out", filesystem=bucket.store).num_rows
                assert rows == {"old": 300, "new": 400}[found]
    assert min(Counter(outcomes)[name] for name in ("old", "new")) > 5
    assert len(visible_keys(bucket)) == 4


def test_an_unfinished_folder_is_read_whole_or_not_at_all(private, bucket, relay):
    folder = f"{bucket.uri}/lake/out"
    job = ["oversample", "in.csv", "-o", folder, "--partition-by", "plan,churn"]
    private.run(*job, "--ratio", 0.5)
    relay.meddle = lambda request: BUSY if re.search("^PUT .*/out/plan.*leave", request) else None
    message = private.refuses(*job, code=1)
    staged = re.search(r"the new output is whole in s3://(\S+),", message)[1]
    assert pq.read_table(staged, filesystem=bucket.store).num_rows == 400

    # A second failure, before its own copy is whole, keeps that of the first.
    relay.meddle = lambda request: BUSY if re.search("^PUT .*plan.*max", request) else None
    private.refuses(*job, "--ratio", 0.8, code=1)
    assert private.json("inspect", folder)["inspect"]["rows"] == 400

    bucket.put("lake/plain/rows.csv", private.read("in.csv"))
    for key in ("", "out/plan=basic", "out/plan=max/churn=leave/", "out/*/*", "*/*/churn=leave"):
        assert "name that folder itself" in private.refuses("inspect", f"{bucket.uri}/lake/{key}")
    assert private.json("inspect", f"{bucket.uri}/lake/*/*.csv")["inspect"]["rows"] == 230

    bucket.store.delete_dir(f"{staged}plan=plus")
    assert "is not whole" in private.refuses("inspect", folder)
