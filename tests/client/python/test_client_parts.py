"""Results that are saved as folders of Parquet parts."""

import datetime
import stat

import ballast
import pandas as pd
import pytest
from ballast import _parts_folder
from harness import Ballast
from tables import customers, files_in, names_in


@pytest.fixture
def source(tmp_path):
    customers().to_parquet(tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


def test_python_and_the_command_write_the_same_folder(client, server, source, tmp_path):
    Ballast(tmp_path, tmp_path).run("oversample", source, "-o", "out", "--partition-by", "plan")
    expected = files_in(tmp_path / "out")
    job = client.oversample(source)
    job.save(f"{tmp_path}/out/")  # It replaces what the command wrote.
    assert names_in(tmp_path / "out") == ["_SUCCESS", "part-00000.parquet"]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), job.result().to_pandas())
    (tmp_path / "out").chmod(0o750)
    job.save(tmp_path / "out", partition_by="plan")
    assert files_in(tmp_path / "out") == expected
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o750
    assert names_in(tmp_path) == ["in.parquet", "out"]
    client.oversample(source, output=str(server.allowed / "parts"), partition_by=["plan"]).wait()
    assert files_in(server.allowed / "parts") == expected


def test_other_data_is_never_replaced(client, source, tmp_path):
    job = client.oversample(source)
    job.save(tmp_path / "out", partition_by=[])
    with pytest.raises(ballast.InvalidInputError, match="would replace the input"):
        client.oversample(tmp_path / "out").save(f"{tmp_path}/out/")
    (tmp_path / "out/mine.csv").write_text("a\n1\n")
    (tmp_path / "file").write_text("mine")
    before = files_in(tmp_path)
    for name, reason in [("out", "it holds 'mine.csv'"), ("file", "a file has that name")]:
        with pytest.raises(ballast.PreconditionError, match=reason):
            job.save(tmp_path / name, partition_by="plan")
    with pytest.raises(ballast.InvalidInputError, match="partition_by= names column 'plan' twice"):
        job.save(tmp_path / "new", partition_by=["plan", "plan"])
    with pytest.raises(ballast.InvalidInputError, match="output="):
        client.oversample(source, partition_by="plan")
    with pytest.raises(ballast.InvalidInputError, match="a model is one file"):
        client.train(source).save(f"{tmp_path}/model/")
    assert files_in(tmp_path) == before
    assert names_in(tmp_path) == ["file", "in.parquet", "out"]


def record(kind, contents):
    return kind + len(contents).to_bytes(4, "little") + contents


WHOLE = record(b"P", b"a=1/part-00000.parquet") + record(b"D", b"ro") + record(b"D", b"ws")


@pytest.mark.parametrize(
    "stream", [WHOLE[:-1], b"", b"PAR1 one file", WHOLE + record(b"P", b"../part-00000.parquet")]
)
def test_a_download_that_is_not_whole_leaves_the_old_folder(tmp_path, stream):
    _parts_folder.write_parts(tmp_path / "out", (bytes([byte]) for byte in WHOLE))
    before = files_in(tmp_path)
    assert before["out/a=1/part-00000.parquet"] == b"rows"
    with pytest.raises(ballast.InternalError, match="did not send a folder"):
        _parts_folder.write_parts(tmp_path / "out", [stream])
    assert files_in(tmp_path) == before
    assert names_in(tmp_path) == ["out"]


def test_what_a_killed_process_left_is_removed_but_not_a_live_ones(tmp_path):
    abandoned = _parts_folder._hidden_beside(tmp_path / "out")
    (abandoned / "a=1").mkdir(parents=True)

    def chunks():
        yield WHOLE
        _parts_folder.write_parts(tmp_path / "out", [record(b"P", b"part-00000.parquet")])

    _parts_folder.write_parts(tmp_path / "out", chunks())
    assert names_in(tmp_path) == ["out"]
    assert names_in(tmp_path / "out") == ["_SUCCESS", "a=1"]


def test_spark_reads_the_partitions_and_the_vectors(client, spark, tmp_path):
    linalg = pytest.importorskip("pyspark.ml.linalg")
    shops = ["a/b", "c d", "100%", "é=ü", "x+y:z", None]
    day = datetime.date(2024, 2, 29)
    rows = [(n, linalg.Vectors.dense(n, 0.5), shops[n % 6], day, n % 2) for n in range(12)]
    frame = spark.createDataFrame(rows, ["n", "features", "_shop", "day", "label"])
    frame = frame.withColumn("n", frame.n.cast("short"))
    frame.coalesce(1).write.parquet(str(tmp_path / "in"))
    job = client.oversample(tmp_path / "in")
    job.save(tmp_path / "out", partition_by=["_shop", "day", "label"])
    assert sorted(map(tuple, spark.read.parquet(str(tmp_path / "out")).collect())) == rows


@pytest.mark.parametrize("partition_by", [[], ["plan"]])
def test_spark_fails_on_what_a_killed_job_leaves_in_a_store(
    client, spark, source, tmp_path, partition_by
):
    client.oversample(source).save(tmp_path / "out", partition_by=partition_by)
    schema = spark.read.parquet(str(tmp_path / "out")).schema
    marker = tmp_path / "out/BALLAST_INCOMPLETE=true/marker.parquet"
    marker.parent.mkdir()
    marker.write_text("Ballast has not finished this folder.\n")
    with pytest.raises(Exception, match="BALLAST_INCOMPLETE"):
        spark.read.schema(schema).parquet(str(tmp_path / "out")).where("plan = 'max'").collect()
