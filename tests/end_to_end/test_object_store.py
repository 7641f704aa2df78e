"""Tables and models in a real MinIO, also when it falters, dies or changes under a job."""

import gzip
import itertools
import json
import os
import re
import signal
import threading
from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from delta_logs import actions, unpack_spark_tables
from harness import TIMEOUT, Ballast, Daemon, wait_until
from minio import BUSY, KEY, SECRET, Minio, Relay
from store_failures import Faults, replace_under_faults
from tables import LOGS_OF_ALL_TABLES, TABLE_LOGS, blobs, files_in

pytestmark = pytest.mark.usefixtures("table")
BUCKETS = (f"bucket-{number}" for number in itertools.count())
# About 45 MB, which is five parts.
LARGE = ["--count", "leave=700000"]


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture(autouse=True)
def relay(minio, monkeypatch):
    """The only endpoint that a daemon started in these tests knows."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Relay(minio.address) as running:
        variables = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://{running.address}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_MAX_ATTEMPTS": "3",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield running


class Bucket:
    """A fresh one, reached past the relay."""

    def __init__(self, minio):
        self.name = next(BUCKETS)
        self.uri = f"s3://{self.name}"
        self.store = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=minio.address,
            scheme="http",
            allow_bucket_creation=True,
        )
        self.store.create_dir(self.name)

    def put(self, key, contents):
        with self.store.open_output_stream(f"{self.name}/{key}", compression=None) as stream:
            stream.write(contents)
        return f"{self.uri}/{key}"

    def get(self, key):
        return self.store.open_input_file(f"{self.name}/{key}").read()

    def keys(self):
        found = self.store.get_file_info(pyarrow.fs.FileSelector(self.name, recursive=True))
        return sorted(one.path.removeprefix(f"{self.name}/") for one in found if one.is_file)


@pytest.fixture
def bucket(minio, relay):
    return Bucket(minio)


@pytest.fixture
def operated(private, bucket, tmp_path_factory):
    """`ballast --server`, against a daemon that allows the prefix team/."""
    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", f"{bucket.uri}/team") as daemon:
        yield Ballast(private.folder, private.scratch, daemon.address)


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "parquet", "arrow", "arrows"])
def test_objects_give_the_bytes_that_files_do(private, bucket, extension):
    private.run("oversample", "in.csv", "--ratio", 0.2, "-o", f"start.{extension}")
    private.run("oversample", f"start.{extension}", "-o", f"out.{extension}")
    source = bucket.put(f"a b/100%.{extension}", private.read(f"start.{extension}"))
    private.run("oversample", source, "-o", f"{bucket.uri}/out.{extension}")
    assert bucket.get(f"out.{extension}") == private.read(f"out.{extension}")


def test_models_are_written_and_read(private, bucket):
    private.run("train", "in.csv", "-o", f"{bucket.uri}/model")
    private.run("predict", f"{bucket.uri}/model", "in.csv", "-o", f"{bucket.uri}/out.csv")
    private.run("train", "in.csv", "-o", "model")
    private.run("predict", "model", "in.csv", "-o", "out.csv")
    assert bucket.get("out.csv") == private.read("out.csv")


def test_a_prefix_and_a_glob_are_folders(private, bucket, table):
    folder = private.folder / "t"
    pq.write_to_dataset(pa.Table.from_pandas(table), folder, partition_cols=["churn"])
    for file in folder.rglob("*.parquet"):
        bucket.put(file.relative_to(private.folder), file.read_bytes())
    for key in ("t/_SUCCESS", "t/churn=stay/.part.crc", "t2/other.parquet"):
        bucket.put(key, b"no table")
    private.run("oversample", "t", "-o", "out.csv")
    for key in ("t", "t/", "t/churn=*/*.parquet"):
        result = private.run(
            "oversample", f"{bucket.uri}/{key}", "-o", "-", "--output-format", "csv"
        )
        assert result.stdout == private.read("out.csv").decode()
    assert "part of it" in private.refuses(
        "oversample", f"{bucket.uri}/t", "-o", f"{bucket.uri}/t/x"
    )


def test_large_objects_move_in_ranges_and_parts(private, bucket, relay):
    private.run("oversample", "in.csv", *LARGE, "-o", "out.csv")
    private.run("oversample", "in.csv", *LARGE, "-o", f"{bucket.uri}/out.csv")
    assert bucket.get("out.csv") == private.read("out.csv")
    assert len(relay.seen("^PUT .*partNumber")) >= 4
    job = private.json(
        "oversample", f"{bucket.uri}/out.csv", "--count", "stay=1", "-o", "again.csv"
    )
    assert job["oversample"]["rows_in"] == 700_200
    assert private.read("again.csv") == private.read("out.csv")
    assert len(relay.seen("^GET .*/out.csv")) > 40


@pytest.mark.parametrize("batch_rows", [500, 500_000])
def test_an_arrow_file_is_read_in_ranges_whatever_its_batches(private, bucket, relay, batch_rows):
    rows = pa.table({"x": range(500_000), "y": pa.array(["a", "b"] * 250_000).dictionary_encode()})
    with pa.ipc.new_file(private.folder / "in.arrow", rows.schema) as file:
        file.write_table(rows, max_chunksize=batch_rows)
    found = private.json("inspect", bucket.put("in.arrow", private.read("in.arrow")))["inspect"]
    assert found == private.json("inspect", "in.arrow")["inspect"]
    # Three passes over 6 MB, in ranges of about half a MiB.
    assert 30 < len(relay.seen("^GET")) < 100


def test_a_caller_reaches_only_what_is_allowed(operated, bucket, relay):
    inside = bucket.put("team/in.csv", operated.read("in.csv"))
    for key in ("in.csv", "team/../in.csv", "team-2/in.csv", "te*/in.csv", ""):
        uri = f"{bucket.uri}/{key}"
        assert "--allow" in operated.refuses("oversample", uri, "-o", "out.csv")
        assert "--allow" in operated.refuses("oversample", inside, "-o", uri)
        assert "--allow" in operated.refuses("predict", uri, "in.csv", "-o", "out.csv")
    assert not relay.requests
    # With no output URI, the rows come from a copy that the daemon keeps.
    operated.run("oversample", inside, "-o", "out.csv")
    operated.run("oversample", "in.csv", "-o", f"{bucket.uri}/team/out.csv")
    assert bucket.get("team/out.csv") == operated.read("out.csv")


def test_a_uri_sets_neither_endpoint_nor_credentials(private, bucket, minio, relay):
    source = bucket.put("in.csv", private.read("in.csv"))
    for uri in (
        f"{source}?endpoint_override={minio.address}&scheme=http",
        source.replace("://", f"://{KEY}:{SECRET}@"),
    ):
        message = private.refuses("oversample", uri, "-o", "out.csv")
        assert "environment" in message
        assert SECRET not in message
    assert not relay.requests


def test_faults_are_named(private, bucket):
    source = bucket.put("in.csv", private.read("in.csv"))
    assert "no such object" in private.refuses("oversample", f"{source}x", "-o", "out.csv")
    assert "no such bucket" in private.refuses("oversample", source, "-o", "s3://absent/out.csv")
    assert "one object" in private.refuses("oversample", source, "-o", f"{bucket.uri}/*.csv")
    assert "not a whole bucket" in private.refuses("oversample", "in.csv", "-o", f"{bucket.uri}/")
    assert "would replace" in private.refuses("oversample", source, "-o", source)
    message = private.refuses("train", source, "-o", "m", env={"AWS_SECRET_ACCESS_KEY": "mistaken"})
    assert "credentials" in message
    assert "mistaken" not in message


@pytest.mark.parametrize("answer", [BUSY, b""], ids=["busy", "hangs up"])
def test_transient_errors_are_retried(private, bucket, relay, answer):
    source = bucket.put("in.csv.gz", gzip.compress(private.read("in.csv")))
    counts = Counter()

    def fail_the_first_of_each_kind(request):
        counts[request] += 1
        return answer if counts[request] == 1 else None

    relay.meddle = fail_the_first_of_each_kind
    private.run("oversample", source, "-o", f"{bucket.uri}/out.csv")
    private.run("oversample", "in.csv", "-o", "out.csv")
    assert bucket.get("out.csv") == private.read("out.csv")
    assert {request.split()[0] for request in counts} == {"HEAD", "GET", "PUT", "POST"}


def test_a_store_that_fails_a_read_is_not_bad_input(private, bucket, relay):
    blobs().to_parquet(private.folder / "in.parquet")
    source = bucket.put("in.parquet", private.read("in.parquet"))
    private.run("oversample", source, "-o", "out.csv")
    for good in range(0, len(relay.seen("^GET")), 3):
        relay.requests.clear()
        relay.meddle = lambda _, good=good: BUSY if len(relay.seen("^GET")) > good else None
        message = private.refuses(
            "oversample", source, "-o", "x", code=1, env={"AWS_MAX_ATTEMPTS": 1}
        )
        assert "object store failed" in message
        assert "damaged" not in message


def test_a_source_that_changes_fails_the_job(private, bucket, relay):
    before = private.read("in.csv")
    source = bucket.put("in.csv", before)
    private.run("oversample", source, "-o", "out.csv")
    read = "^GET [^?]*/in.csv"
    reads = len(relay.seen(read))
    for last in (reads // 2, reads):
        bucket.put("in.csv", before)
        relay.requests.clear()

        def replace(request, last=last):  # With the same size, and most likely the same second.
            if re.search(read, request) and len(relay.seen(read)) == last:
                bucket.put("in.csv", before.replace(b"C00001", b"D00001"))

        relay.meddle = replace
        assert "changed" in private.refuses("oversample", source, "-o", f"{bucket.uri}/out.csv")
        assert bucket.keys() == ["in.csv"]


def test_a_cancelled_job_leaves_what_was_there(operated, bucket, relay):
    output = f"{bucket.uri}/team/out.csv"
    operated.run("oversample", "in.csv", "-o", output)
    old = bucket.get("team/out.csv")
    writing = threading.Event()
    relay.meddle = lambda request: writing.set() if "partNumber" in request else None
    with operated.start("oversample", "in.csv", "--count", "leave=100000000", "-o", output) as run:
        assert writing.wait(TIMEOUT)
        run.send_signal(signal.SIGINT)
        assert run.wait(TIMEOUT) != 0
    wait_until(lambda: relay.seen("^DELETE .*uploadId"), "the upload to be aborted")
    assert bucket.get("team/out.csv") == old


def test_a_store_that_is_killed_in_mid_write(operated, bucket, relay, minio):
    relay.meddle = lambda request: minio.kill() if "partNumber=3" in request else None
    try:
        output = f"{bucket.uri}/team/out.csv"
        message = operated.refuses("oversample", "in.csv", *LARGE, "-o", output, code=1)
    finally:
        minio.kill()
        minio.start()
    assert f"cannot write {output}" in message
    assert bucket.keys() == []

    # The daemon carries on, and clears away the parts that it had to leave.
    relay.meddle = lambda request: None
    operated.run("oversample", "in.csv", "-o", f"{bucket.uri}/team/next.csv")
    assert bucket.keys() == ["team/next.csv"]
    assert relay.seen("^DELETE .*out.csv.*uploadId")


@pytest.mark.parametrize(
    "failing", ["^POST .*uploadId", "^PUT .*partNumber=2"], ids=["end", "last"]
)
def test_an_upload_that_cannot_be_completed_leaves_no_parts(private, bucket, relay, minio, failing):
    output = bucket.put("out.csv", b"old")
    before = minio.unfinished_parts()
    relay.meddle = lambda request: BUSY if re.search(failing, request) else None
    message = private.refuses(
        "oversample", "in.csv", "--count", "leave=280000", "-o", output, code=1
    )
    assert f"cannot write {output}" in message
    assert relay.seen("^PUT .*partNumber=1")
    assert not relay.seen("partNumber=3")
    assert minio.unfinished_parts() <= before
    assert bucket.get("out.csv") == b"old"


class Regions(Relay):
    """Like Amazon, it redirects a request that is signed for another region than its bucket's."""

    def __init__(self, target, homes, denies_listing):
        super().__init__(target)
        self.homes, self.denies_listing = homes, denies_listing

    def _answer(self, data):
        if not (request := re.match(rb"([A-Z]+) /([^/? ]+)(\S*) HTTP", data)):
            return None
        home = self.homes[request[2].decode()]
        if f"/{home}/s3/aws4_request".encode() not in data:
            status = "301 Moved Permanently"
        elif self.denies_listing and (request[1], request[3]) == (b"HEAD", b""):
            status = "403 Forbidden"
        else:
            return None
        headers = f"x-amz-bucket-region: {home}\r\nContent-Length: 0\r\nConnection: close"
        return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode()


@pytest.mark.parametrize(("region", "denies_listing"), [("us-east-1", False), ("", True)])
def test_each_bucket_is_reached_in_its_own_region(private, minio, region, denies_listing):
    models, tables, results = Bucket(minio), Bucket(minio), Bucket(minio)
    homes = {models.name: "us-east-1", tables.name: "eu-west-2", results.name: "ap-south-1"}
    private.run("train", "in.csv", "-o", "model")
    private.run("predict", "model", "in.csv", "-o", "out.csv")
    sources = [models.put("model", private.read("model")), f"{tables.uri}/t/"]
    tables.put("t/in.csv", private.read("in.csv"))
    with Regions(minio.address, homes, denies_listing) as store:
        variables = {"AWS_ENDPOINT_URL": f"http://{store.address}", "AWS_REGION": region}
        private.run("predict", *sources, "-o", f"{results.uri}/out.csv", env=variables)
    assert results.get("out.csv") == private.read("out.csv")


@pytest.mark.parametrize("kind", TABLE_LOGS)
def test_a_table_with_a_log_is_refused(private, bucket, kind):
    part = bucket.put("lake/sales/data/part-0.csv", private.read("in.csv"))
    bucket.put(f"lake/sales/{TABLE_LOGS[kind]}", b"{}")
    bucket.put("lake/plain/data/part-0.csv", private.read("in.csv"))
    lake = f"{bucket.uri}/lake"
    for uri in (lake, f"{lake}/sales", f"{lake}/sales/data/", f"{lake}/*/data/*.csv", part):
        assert kind in private.refuses("inspect", uri)
    assert private.json("inspect", f"{lake}/p*/data/*.csv")["inspect"]["rows"] == 230


@pytest.mark.parametrize("kind", LOGS_OF_ALL_TABLES)
def test_nothing_is_written_inside_a_table(private, bucket, kind):
    log = f"lake/sales/{LOGS_OF_ALL_TABLES[kind]}"
    bucket.put(log, b"{}")
    for key in ("out.csv", "day=1/deep/out/"):
        message = private.refuses("oversample", "in.csv", "-o", f"{bucket.uri}/lake/sales/{key}")
        assert kind in message
        assert "put the output outside that folder" in message
    private.run("oversample", "in.csv", "-o", f"{bucket.uri}/lake/sales.csv")
    assert bucket.keys() == ["lake/sales.csv", log]


def test_an_output_needs_no_right_to_list_above_it_but_a_store_that_answers(private, bucket, relay):
    job = ["oversample", "in.csv", "-o", f"{bucket.uri}/team/out.csv"]
    relay.meddle = lambda request: BUSY if "_delta_log" in request else None
    assert "object store failed" in private.refuses(*job, code=1)
    assert bucket.keys() == []
    denied = BUSY.replace(b"503 Service Unavailable", b"403 Forbidden")
    relay.meddle = lambda request: denied if "prefix=" in request else None
    private.run(*job)
    assert bucket.keys() == ["team/out.csv"]


def put_folder(bucket, prefix, folder):
    for key, contents in files_in(folder).items():
        bucket.put(f"{prefix}/{key}", contents)
    return f"{bucket.uri}/{prefix}"


@pytest.mark.parametrize("name", ["deletion_vectors", "sidecars_json", "partitions"])
def test_a_delta_table_gives_the_bytes_that_it_does_on_disk(operated, bucket, name):
    table = unpack_spark_tables(operated.folder) / name
    flags = ["--method", "random", "-o"]
    operated.run("oversample", table, *flags, "disk.parquet")
    operated.run("oversample", put_folder(bucket, "team/t", table), *flags, "store.parquet")
    assert operated.read("store.parquet") == operated.read("disk.parquet")


def test_objects_inside_or_around_a_delta_table_are_refused(private, bucket):
    table = unpack_spark_tables(private.folder) / "compacted"
    uri = put_folder(bucket, "lake/t", table)
    for other in (f"{bucket.uri}/lake", f"{uri}/*.parquet", f"{uri}/{max(table.glob('p*')).name}"):
        assert "name that folder itself" in private.refuses("inspect", other)


def test_a_delta_log_reaches_only_the_objects_that_are_allowed(operated, bucket, relay):
    table = unpack_spark_tables(operated.folder) / "inline_vectors"
    add = actions(table, "add")[0]
    for key in ("team/rows.parquet", "other/rows.parquet"):
        bucket.put(key, (table / add["path"]).read_bytes())
    uri = put_folder(bucket, "team/clone/_delta_log", table / "_delta_log").rpartition("/")[0]

    def naming(path):
        bucket.put(f"team/clone/_delta_log/{1:020}.json", replacement(add, path))
        return uri

    for path in (f"s3a://{bucket.name}/team/rows.parquet", "../rows.parquet"):
        assert operated.json("inspect", naming(path))["inspect"]["rows"] == 100
    for path in (f"{bucket.uri}/other/rows.parquet", "../../other/rows.parquet"):
        assert "outside what --allow lists" in operated.refuses("inspect", naming(path))
    assert "one kind of store" in operated.refuses("inspect", naming((table / "x").as_uri()))
    assert not relay.seen("other")


def replacement(add, path):
    """A commit that gives a data file another path."""
    return f"{json.dumps({'remove': add})}\n{json.dumps({'add': add | {'path': path}})}".encode()


def objects_in(bucket, prefix):
    keys = (key for key in bucket.keys() if key.startswith(prefix))  # noqa: SIM118 (not a dict)
    return {key.removeprefix(prefix): bucket.get(key) for key in keys}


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
    assert len(bucket.keys()) == 4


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
    assert len(bucket.keys()) == 4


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
