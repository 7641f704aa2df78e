"""Delta tables are read as deltalake and delta-spark read them, or are refused with the reason."""

import datetime
import json
import shutil
import subprocess
import sys
import zlib
from decimal import Decimal
from pathlib import Path

import ballast as client_library
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_logs import SPARK_TABLES, actions, commit, commits, unpack_spark_tables, z85
from harness import Ballast, Daemon, environment
from soak import Caller

deltalake = pytest.importorskip("deltalake")
# The rows pass through oversampling, which then adds none.
UNCHANGED = ["--label", "label", "--ratio", 0.001, "--method", "random"]


def numbered(first, end, **more):
    n = range(first, end)
    columns = {"n": list(n), "x": [i / 8 for i in n], "shop": [f"s{i % 3}" for i in n]}
    return pa.table(columns | more | {"label": [int(i % 5 == 0) for i in n]})


def rows_of(ballast, table):
    ballast.run("oversample", table, "-o", "out.parquet", *UNCHANGED)
    return pq.read_table(ballast.folder / "out.parquet")


def assert_same_rows(found, expected):
    assert found.column_names == expected.column_names
    assert found.sort_by("n").to_pylist() == expected.sort_by("n").to_pylist()


def assert_read_as_by_deltalake(ballast, table, rows):
    expected = deltalake.DeltaTable(table).to_pyarrow_table()
    assert expected.num_rows == rows
    assert_same_rows(rows_of(ballast, table), expected)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return unpack_spark_tables(tmp_path_factory.mktemp("delta"))


@pytest.fixture
def sales(tmp_path):
    deltalake.write_deltalake(tmp_path / "sales", numbered(0, 40))
    return tmp_path / "sales"


@pytest.mark.parametrize("partition_by", [None, ["shop"]])
def test_each_version_of_a_table_that_deltalake_changes(ballast, partition_by):
    table = ballast.folder / "sales"
    deltalake.write_deltalake(table, numbered(0, 30), partition_by=partition_by)
    deltalake.write_deltalake(table, numbered(100, 150), mode="overwrite")
    deltalake.write_deltalake(table, numbered(150, 200), mode="append")
    assert_read_as_by_deltalake(ballast, table, 100)
    deltalake.DeltaTable(table).delete("n % 4 = 1")
    deltalake.write_deltalake(table, numbered(200, 210), mode="append")
    assert deltalake.DeltaTable(table).optimize.compact()["numFilesRemoved"] > 1
    assert_read_as_by_deltalake(ballast, table, 85)

    deltalake.DeltaTable(table).create_checkpoint()
    for old in commits(table)[:-1]:
        old.unlink()
    assert_read_as_by_deltalake(ballast, table, 85)
    wider = numbered(300, 305, extra=[1.5] * 5)
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    assert_read_as_by_deltalake(ballast, table, 90)
    assert rows_of(ballast, table)["extra"].null_count == 85


def test_partition_values_have_the_types_of_the_log(remote):
    texts = ["a/b", "c d", "100%", "é=ü", "x+y:z", None, "007", "_hidden", "q?r=1#s", "%2F"]
    keys = {
        "text": texts * 2,
        "small": pa.array([-3, None] * 10, pa.int8()),
        "day": [datetime.date(2024, 2, 29)] * 20,
        "moment": [datetime.datetime(2024, 1, 15, 9, 30, 0, 123456, datetime.UTC)] * 20,
        "price": pa.array([Decimal("1.25")] * 20, pa.decimal128(9, 2)),
        "flag": [True, False] * 10,
    }
    rows = numbered(0, 20, **keys)
    deltalake.write_deltalake(remote.folder / "sales", rows, partition_by=list(keys))
    found = rows_of(remote, "sales")
    assert_same_rows(found, rows)
    assert found.schema.types == rows.schema.types


def test_rows_come_in_the_order_of_their_files_ages(remote, sales):
    for first in (40, 50, 60):
        deltalake.write_deltalake(sales, numbered(first, first + 10), mode="append")
    for age, file in enumerate(commits(sales)):  # Two commits may share a millisecond.
        text = file.read_text()
        add = actions(sales, "add")[age]
        file.write_text(text.replace(f'Time":{add["modificationTime"]}', f'Time":{age}'))
    assert rows_of(remote, sales)["n"].to_pylist() == list(range(70))


@pytest.mark.parametrize("name", SPARK_TABLES)
def test_tables_that_delta_spark_wrote(ballast, written, name):
    assert_same_rows(rows_of(ballast, written / name), pq.read_table(written / f"{name}.parquet"))


def test_those_tables_use_the_features_that_they_are_named_for(written):
    assert len(list(written.glob("compacted/_delta_log/*.checkpoint.*.*.parquet"))) > 1
    for kind in ("json", "parquet"):
        assert list(written.glob(f"sidecars_{kind}/_delta_log/*.checkpoint.*-*.{kind}"))
        assert list(written.glob(f"sidecars_{kind}/_delta_log/_sidecars/*.parquet"))
    for name, kind in [("deletion_vectors", "u"), ("inline_vectors", "i")]:
        assert actions(written / name, "add")[-1]["deletionVector"]["storageType"] == kind


@pytest.mark.slow
def test_tables_that_delta_spark_writes_now(private, tmp_path):
    here = Path(__file__).parent
    jars = subprocess.check_output([here.parents[1] / "tools/delta_spark.sh"], text=True).strip()
    variables = environment(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    command = [sys.executable, here / "write_delta_tables.py", tmp_path, jars]
    subprocess.run(command, env=variables, cwd=tmp_path, timeout=1800, check=True)
    for name in SPARK_TABLES:
        assert_same_rows(rows_of(private, name), pq.read_table(tmp_path / f"{name}.parquet"))


def test_columns_are_found_by_id_whatever_their_names(remote, written):
    table = shutil.copytree(written / "mapped_by_id", remote.folder / "table")
    metadata = actions(table, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    for field in schema["fields"]:
        if field["name"] != "store":  # The log has partition values by their physical names.
            field["metadata"]["delta.columnMapping.physicalName"] += "-other"
    commit(table, {"metaData": metadata | {"schemaString": json.dumps(schema)}})
    assert_same_rows(rows_of(remote, table), pq.read_table(written / "mapped_by_id.parquet"))


def test_a_vector_column_stays_one_for_spark(remote, written):
    rows_of(remote, written / "mapped_by_name")
    stored = pq.read_metadata(remote.folder / "out.parquet").metadata
    fields = json.loads(stored[b"org.apache.spark.sql.parquet.row.metadata"])["fields"]
    assert (fields[-1]["name"], fields[-1]["type"]["type"]) == ("features", "udt")


def roaring(positions):
    """A deletion vector, of one array container for each run of 65,536 positions."""
    groups = {}
    for position in sorted(positions):
        groups.setdefault(position >> 16, []).append(position & 0xFFFF)
    fields = [(1681511377, 4), (1, 8), (0, 4), (12346, 4), (len(groups), 4)]
    for key, values in groups.items():
        fields += [(key, 2), (len(values) - 1, 2)]
    offset = 8 + 8 * len(groups)
    for values in groups.values():
        fields.append((offset, 4))
        offset += 2 * len(values)
    fields += [(value, 2) for values in groups.values() for value in values]
    return b"".join(value.to_bytes(size, "little") for value, size in fields)


def delete_rows(table, positions, **changes):
    """Gives the table's first file an inline vector, with those changes to its descriptor."""
    add, bitmap = actions(table, "add")[0], roaring(positions)
    vector = {"storageType": "i", "pathOrInlineDv": z85(bitmap), "sizeInBytes": len(bitmap)}
    vector |= {"cardinality": len(positions)} | changes
    protocol = {"minReaderVersion": 3, "readerFeatures": ["deletionVectors"]}
    new, old = {"add": add | {"deletionVector": vector}}, {"remove": {"path": add["path"]}}
    commit(table, {"protocol": protocol}, new, old)


def test_any_range_of_rows_skips_the_deleted_ones(daemon, tmp_path):
    table = tmp_path / "large"
    deltalake.write_deltalake(table, numbered(0, 1))
    # Row group 1 is wholly deleted, and the last is so large that it is read in several batches.
    rows, file = numbered(0, 200_000), table / "rows.parquet"
    with pq.ParquetWriter(file, rows.schema) as writer:
        for first, end in [(0, 1000), (1000, 2000), (2000, 200_000)]:
            writer.write_table(rows[first:end])
    first = commits(table)[0]
    old = actions(table, "add")[0]
    text = first.read_text().replace(old["path"], file.name)
    first.write_text(text.replace(f'"size":{old["size"]}', f'"size":{file.stat().st_size}'))
    deleted = {0, *range(995, 2003), *range(65_530, 199_999, 37), 199_999}
    delete_rows(table, deleted)
    live = [n for n in range(200_000) if n not in deleted]
    with client_library.connect(daemon.address) as client:
        job = client.oversample(table, label="label", ratio=0.001, method="random")
        for begin, end in [
            (0, None),
            (993, 995),
            (994, 995),
            (128_000, 131_000),
            (len(live) - 1, None),
        ]:
            found = pa.Table.from_batches(job.batches(begin, end))
            assert found["n"].to_pylist() == live[begin:end]


def test_a_vector_in_a_file_at_an_absolute_path(private, sales):
    bitmap, file = roaring({3, 39}), private.folder / "else where.bin"
    framed = [b"\1", len(bitmap).to_bytes(4), bitmap, zlib.crc32(bitmap).to_bytes(4)]
    file.write_bytes(b"".join(framed))
    delete_rows(sales, {3, 39}, storageType="p", pathOrInlineDv=file.as_uri(), offset=1)
    assert rows_of(private, sales)["n"].to_pylist() == [n for n in range(39) if n != 3]
    file.write_bytes(b"".join([*framed[:2], roaring({4, 39}), framed[3]]))
    assert "else where.bin: the deletion vector is damaged" in private.refuses("inspect", sales)


@pytest.mark.parametrize(
    ("positions", "changes", "reason"),
    [
        ({40}, {}, "a row beyond the data file's 40"),
        ({1, 2}, {"cardinality": 3}, "has 2 rows, but the log says 3"),
        ({1}, {"sizeInBytes": 1000}, "shorter than the log says"),
        ({1}, {"sizeInBytes": 20}, "bitmap cannot be read"),
        ({1}, {"pathOrInlineDv": "0" * 50}, "not a portable Roaring bitmap"),
        ({1}, {"pathOrInlineDv": "~~~~~"}, "is not Z85"),
        ({1}, {"storageType": "q"}, "storage type 'q'"),
    ],
)
def test_a_damaged_deletion_vector_is_refused(remote, sales, positions, changes, reason):
    delete_rows(sales, positions, **changes)
    assert reason in remote.refuses("inspect", sales)


def with_column(table, kind, **changes):
    metadata = actions(table, "metaData")[0]
    schema = json.loads(metadata["schemaString"])
    schema["fields"][1] |= {"type": kind} | changes
    return {"metaData": metadata | {"schemaString": json.dumps(schema)}}


def with_metadata(table, **changes):
    return {"metaData": actions(table, "metaData")[0] | changes}


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (
            lambda _: {"protocol": {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}},
            "sales: this Delta table needs the reader feature 'catalogManaged'",
        ),
        (lambda _: {"protocol": {"minReaderVersion": 4}}, "needs reader version 4"),
        (lambda t: with_column(t, "variant"), "column 'x': Ballast does not read the Delta type"),
        (lambda t: with_column(t, "string"), "column 'x': it is stored as double"),
        (lambda t: with_column(t, "long", name="N"), "maps both 'n' and 'N' to one stored column"),
        (lambda t: with_metadata(t, format={"provider": "orc"}), "files are 'orc'"),
        (lambda t: with_metadata(t, partitionColumns=["y"]), "lacks the partition column 'y'"),
        (lambda t: with_metadata(t, schemaString="{"), "the schema in the Delta log is damaged"),
        (
            lambda t: with_metadata(t, configuration={"delta.columnMapping.mode": "name"}),
            "its protocol lacks 'columnMapping'",
        ),
        (lambda _: {"add": {"path": "gone.parquet", "size": 1}}, "gone.parquet, which is missing"),
        (lambda _: {"add": {"size": 1}}, "1.json: line 1: the Delta log is damaged"),
        (lambda _: {"add": {"path": "a", "size": 1e100}}, "1e+100 is not a 64-bit integer"),
        (lambda _: {"protocol": {"minReaderVersion": 2**64 - 1}}, "is not a 64-bit integer"),
        (lambda t: {"add": actions(t, "add")[0] | {"size": 9}}, "not the Parquet file of 9 bytes"),
    ],
)
def test_what_cannot_be_read_is_named(remote, sales, action, reason):
    commit(sales, action(sales))
    assert reason in remote.refuses("inspect", sales)


def test_a_log_with_a_gap_or_a_torn_commit_is_refused(ballast, sales):
    for first in (40, 50):
        deltalake.write_deltalake(sales, numbered(first, first + 10), mode="append")
    _, middle, last = commits(sales)
    for torn in (last.read_bytes()[:-20], b""):
        last.write_bytes(torn)
        assert "the Delta log is damaged" in ballast.refuses("inspect", sales)
    middle.unlink()
    assert "lacks version 1" in ballast.refuses("inspect", sales)
    for file in commits(sales):
        file.unlink()
    assert "log has no commits" in ballast.refuses("inspect", sales)


def test_a_checkpoint_that_lacks_a_piece_is_not_used(remote, written, sales):
    # The commits are all there, so they are read instead.
    (sales / f"_delta_log/{0:020}.checkpoint.{1:010}.{2:010}.parquet").write_text("unfinished")
    assert remote.json("inspect", sales)["inspect"]["rows"] == 40
    for name, piece, reason in [
        ("compacted", "*.checkpoint.0000000002.*", "lacks version 0"),
        ("sidecars_json", "_sidecars/*.parquet", "a checkpoint needs _delta_log/_sidecars/"),
    ]:
        table = shutil.copytree(written / name, remote.folder / name)
        for file in table.glob(f"_delta_log/{piece}"):
            file.unlink()
        assert reason in remote.refuses("inspect", table)


def test_a_table_without_files_has_its_columns(ballast, sales):
    deltalake.DeltaTable(sales).delete()
    found = ballast.json("inspect", sales)["inspect"]
    assert (found["rows"], len(found["columns"])) == (0, 4)


def test_paths_inside_or_around_a_table_are_refused(ballast, sales):
    for path in (".", next(sales.glob("*.parquet")), sales / "_delta_log"):
        assert "name that folder itself" in ballast.refuses("inspect", path)
    assert "part of the input" in ballast.refuses("oversample", sales, "-o", sales / "out.parquet")
    assert "a Delta table, not CSV" in ballast.refuses("inspect", sales, "--format", "csv")


def test_python_refuses_to_upload_those_paths_too(daemon, sales):
    with client_library.connect(daemon.address) as client:
        for path in (sales.parent, next(sales.glob("*.parquet"))):
            with pytest.raises(client_library.InvalidInputError, match="name that folder itself"):
                client.inspect(path)


def test_a_model_is_trained_on_one_and_scores_one(ballast, written):
    ballast.run("train", written / "deletion_vectors", "-o", "model")
    ballast.run("predict", "model", written / "deletion_vectors", "-o", "table.csv")
    rows_of(ballast, written / "deletion_vectors")
    ballast.run("predict", "model", "out.parquet", "-o", "file.csv")
    assert ballast.read("table.csv") == ballast.read("file.csv")


@pytest.fixture
def own(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("own")) as running:
        yield running


def test_the_log_reaches_only_what_the_caller_may_read(private, own, sales):
    remote = Ballast(private.folder, private.scratch, own.address)
    add = actions(sales, "add")[0]
    outside = sales / add["path"]
    inside = Path(shutil.copy(outside, own.allowed / "shared rows.parquet"))
    clone = own.allowed / "clone"
    shutil.copytree(sales / "_delta_log", clone / "_delta_log")
    first = commits(clone)[0].read_text()

    def naming(path):
        commits(clone)[0].write_text(first.replace(add["path"], path))
        return clone.as_uri()

    for path in (inside.as_uri(), f"file:{inside}".replace(" ", "%20"), "../shared%20rows.parquet"):
        assert_same_rows(rows_of(remote, naming(path)), numbered(0, 40))
        assert "an upload holds only" in remote.refuses("inspect", clone)
    (clone / "link.parquet").symlink_to(outside)
    for path in (outside.as_uri(), str(outside), f"../../../../../../..{outside}", "link.parquet"):
        assert "outside what --allow lists" in remote.refuses("inspect", naming(path))
    assert "one kind of store" in remote.refuses("inspect", naming("s3://bucket/rows.parquet"))
    assert "no such file" in remote.refuses("inspect", naming("gone.parquet"))


@pytest.mark.parametrize("name", ["deletion_vectors", "sidecars_parquet"])
def test_a_result_is_rebuilt_from_the_version_that_the_job_read(own, written, name):
    table = shutil.copytree(written / name, own.allowed / "table")
    (table / "removed.parquet").write_bytes(bytes(1 << 20))
    with Caller(own.address) as caller:
        job = caller.submit(input={"uri": str(table)}, oversample={})
        before = caller.result(job)
        assert sum(file.stat().st_size for file in own.state.glob("files/*")) < 1 << 20
        shutil.rmtree(table)
        deltalake.write_deltalake(table, numbered(0, 40))
        own.restart()
        assert caller.result(job) == before
    assert own.metrics()["ballast_results_rebuilt_total"] == 1


def test_python_uploads_a_table_and_keeps_to_its_version(daemon, written, sales):
    options = {"label": "label", "ratio": 0.001, "method": "random"}
    with client_library.connect(daemon.address) as client:
        for name in ("deletion_vectors", "sidecars_json", "partitions"):
            found = client.oversample(written / name, **options).result()
            assert_same_rows(found, pq.read_table(written / f"{name}.parquet"))
        dataset = client.upload(sales)
        dataset.delete()  # The next job sends it again.
        deltalake.write_deltalake(sales, numbered(40, 50), mode="overwrite")
        assert_same_rows(client.oversample(dataset, **options).result(), numbered(0, 40))
        commit(sales, {"protocol": {"minReaderVersion": 4}})
        with pytest.raises(client_library.InvalidInputError, match="sales: this Delta table needs"):
            client.inspect(sales).result()
