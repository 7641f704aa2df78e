"""Tables and models in a real MinIO, also when it falters, dies or changes under a job."""

import gzip
import re
import signal
import threading
from collections import Counter

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from harness import TIMEOUT, wait_until
from minio import BUSY, KEY, SECRET, Bucket, Relay
from tables import blobs

pytestmark = pytest.mark.usefixtures("table", "relay")
# About 45 MB, which is five parts.
LARGE = ["--count", "leave=700000"]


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
