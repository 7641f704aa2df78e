"""Formats, folders, streams and URIs, in and out."""

import io
import lzma
import os
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from tables import blobs


def to_libsvm(frame):
    file = io.BytesIO()
    dump_svmlight_file(frame.drop(columns="label"), frame.label, file, zero_based=False)
    return file.getvalue()


def from_libsvm(file):
    values, labels = load_svmlight_file(file, zero_based=False)
    return pd.DataFrame(values.toarray()).assign(label=labels)


def to_feather(frame):
    file = io.BytesIO()
    frame.to_feather(file)
    return file.getvalue()


WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "parquet": lambda frame: frame.to_parquet(),
    "arrow": to_feather,
    "libsvm": to_libsvm,
}
READERS = {
    "csv": lambda file: pd.read_csv(file, float_precision="round_trip"),
    "parquet": pd.read_parquet,
    "arrow": lambda file: pa.ipc.open_file(file).read_pandas(),
    "libsvm": from_libsvm,
}
EXTENSIONS = [*WRITERS, *(f"{format}.xz" for format in WRITERS)]


def save(frame, path):
    data = WRITERS[path.suffixes[0][1:]](frame)
    path.write_bytes(lzma.compress(data) if path.suffix == ".xz" else data)


def load(path):
    data = path.read_bytes()
    data = lzma.decompress(data) if path.suffix == ".xz" else data
    return READERS[path.suffixes[0][1:]](io.BytesIO(data))


def assert_is_balanced(rows, original):
    assert rows.label.value_counts().to_dict() == {0: 200, 1: 200}
    np.testing.assert_array_equal(rows[original.columns[-1]][:230], original.label)
    np.testing.assert_allclose(
        rows.drop(columns="label")[:230], original.drop(columns="label"), rtol=1e-15
    )


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_each_format_has_the_same_bytes_privately_and_on_a_server(private, remote, extension):
    save(blobs(), private.folder / f"in.{extension}")
    private.run("oversample", f"in.{extension}", "-o", f"private.{extension}")
    remote.run("oversample", f"in.{extension}", "-o", f"remote.{extension}")
    assert private.read(f"private.{extension}") == remote.read(f"remote.{extension}")
    assert_is_balanced(load(private.folder / f"private.{extension}"), blobs())


@pytest.mark.parametrize(
    ("source", "target"), [(a, b) for a in WRITERS for b in ["parquet", "libsvm"] if a != b]
)
def test_converts(remote, source, target):
    save(blobs(), remote.folder / f"in.{source}")
    remote.run("oversample", f"in.{source}", "-o", f"out.{target}")
    rows = load(remote.folder / f"out.{target}")
    assert rows.label.value_counts().to_dict() == {0: 200, 1: 200}
    np.testing.assert_array_equal(rows.label[:230], blobs().label)


@pytest.mark.parametrize("format", WRITERS)
def test_standard_input_to_standard_output_keeps_the_format(ballast, format):
    result = ballast.run("oversample", "-", "-o", "-", input=WRITERS[format](blobs()), text=False)
    assert_is_balanced(READERS[format](io.BytesIO(result.stdout)), blobs())
    assert b"Added 170 rows" in result.stderr


def test_flags_override_names_and_guesses(ballast):
    blobs().to_csv(ballast.folder / "in.libsvm", index=False, header=False, sep="\t")
    reading = ["--format", "csv", "--no-header", "--delimiter", "\\t"]
    writing = ["--output-format", "parquet", "--compression", "xz"]
    ballast.run("oversample", "in.libsvm", "-o", "out.csv", *reading, *writing)
    rows = pd.read_parquet(io.BytesIO(lzma.decompress(ballast.read("out.csv"))))
    assert_is_balanced(rows.set_axis(blobs().columns, axis="columns"), blobs())


def test_a_folder_is_its_parts_in_order(ballast):
    frame = blobs()
    (ballast.folder / "parts/_temporary").mkdir(parents=True)
    for part in reversed(range(10)):
        save(frame[23 * part : 23 * (part + 1)], ballast.folder / f"parts/part-{part}.parquet")
    for clutter in ["_SUCCESS", ".part-0.parquet.crc", "_temporary/part-0.parquet"]:
        (ballast.folder / "parts" / clutter).write_text("not data")
    save(frame, ballast.folder / "whole.parquet")
    ballast.run("oversample", "parts", "-o", "parts.csv")
    ballast.run("oversample", "whole.parquet", "-o", "whole.csv")
    assert ballast.read("parts.csv") == ballast.read("whole.csv")


def test_partition_folders_become_columns(private, remote):
    blobs().to_parquet(private.folder / "parts", partition_cols=["label"], index=False)
    private.run("oversample", "parts/", "-o", "private.csv")
    remote.run("oversample", "parts/", "-o", "remote.csv")
    assert load(private.folder / "private.csv").label.value_counts().to_dict() == {0: 200, 1: 200}
    assert private.read("private.csv") == remote.read("remote.csv")


def test_a_table_of_many_chunks(private, remote):
    save(blobs(60_000, 600, features=16), private.folder / "in.csv")
    private.run("oversample", "in.csv", "-o", "private.csv")
    remote.run("oversample", "in.csv", "-o", "remote.csv")
    assert len(private.read("in.csv")) > 4 << 20
    assert private.read("private.csv") == remote.read("remote.csv")


@pytest.mark.usefixtures("table")
class TestSpecialFiles:
    @pytest.fixture
    def expected(self, remote, table):
        return remote.run("oversample", "in.csv", "-o", "-", text=False).stdout

    def test_dev_stdin_and_dev_stdout_append_to_redirected_files(self, ballast, expected):
        (ballast.folder / "log").write_bytes(b"before\n")
        with (
            (ballast.folder / "in.csv").open() as source,
            (ballast.folder / "log").open("a") as log,
        ):
            ballast.run("oversample", "/dev/stdin", "-o", "/dev/stdout", stdin=source, stdout=log)
        assert ballast.read("log") == b"before\n" + expected

    def test_dev_null(self, ballast):
        assert "Added 170 rows" in ballast.run("oversample", "in.csv", "-o", "/dev/null").stdout

    def test_named_pipes(self, ballast, expected):
        os.mkfifo(ballast.folder / "source")
        os.mkfifo(ballast.folder / "sink")
        with ballast.start("oversample", "source", "-o", "sink") as process:
            script = "cat in.csv > source & cat sink"
            output = subprocess.check_output(["sh", "-c", script], cwd=ballast.folder, timeout=60)
            assert process.wait(60) == 0
        assert output == expected

    def test_links_are_followed_and_kept(self, ballast, expected):
        (ballast.folder / "source.csv").symlink_to("in.csv")
        (ballast.folder / "out.csv").symlink_to("target.parquet")
        ballast.run("oversample", "source.csv", "-o", "out.csv")
        assert (ballast.folder / "out.csv").is_symlink()
        assert ballast.read("target.parquet") == expected

    @pytest.mark.parametrize("stem", [b"a b%20c#?*", "données".encode(), b"caf\xe9"])
    def test_odd_names(self, ballast, expected, stem):
        (ballast.folder / "in.csv").rename(ballast.folder / os.fsdecode(stem + b".csv"))
        ballast.run("oversample", stem + b".csv", "-o", stem + b"2.csv", text=False)
        assert ballast.read(os.fsdecode(stem + b"2.csv")) == expected

    def test_uris_are_the_daemons_to_open(self, remote, daemon, expected):
        (daemon.allowed / "in.csv").write_bytes(remote.read("in.csv"))
        source, target = (daemon.allowed / "in.csv").as_uri(), (daemon.allowed / "out.csv").as_uri()
        job = remote.json("oversample", source, "-o", target)
        assert job["spec"]["input"]["uri"] == source
        assert (daemon.allowed / "out.csv").read_bytes() == expected


def test_an_output_may_not_join_the_input_folder(ballast):
    (ballast.folder / "parts").mkdir()
    (ballast.folder / "parts/in.csv").write_text("x,y\n1,a\n2,a\n3,b\n")
    assert "part of the input" in ballast.refuses("oversample", "parts", "-o", "parts/out.csv")
    ballast.run("oversample", "parts", "-o", "parts/_out.csv")
