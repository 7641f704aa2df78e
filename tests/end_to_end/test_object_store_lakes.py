"""Delta tables and other tables with a log, in a real MinIO."""

import json

import pytest
from delta_logs import actions, unpack_spark_tables
from minio import BUSY
from tables import LOGS_OF_ALL_TABLES, TABLE_LOGS, files_in

pytestmark = pytest.mark.usefixtures("table", "relay")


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
