"""Files that the daemon opens itself, and names that a message cannot carry as they are."""

import os

import pytest
from harness import Ballast

pytestmark = pytest.mark.usefixtures("table")
LATIN_1 = os.fsdecode(b"caf\xe9")


def test_an_output_may_replace_neither_table_nor_model(private):
    private.run("train", "in.csv", "-o", "model")
    table, model = ((private.folder / name).as_uri() for name in ("in.csv", "model"))
    assert "would replace" in private.refuses("oversample", "in.csv", "-o", table)
    assert "would replace" in private.refuses("train", table, "-o", "in.csv")
    assert "would replace" in private.refuses("predict", "model", "in.csv", "-o", model)


def test_the_daemon_writes_to_no_pipe_or_device(private):
    os.mkfifo(private.folder / "pipe")
    for uri in ((private.folder / "pipe").as_uri(), "file:///dev/null"):
        assert "a pipe or a device" in private.refuses("oversample", "in.csv", "-o", uri)


def test_a_uri_keeps_bytes_that_are_not_utf8(private):
    uri = f"file://{private.folder}/{LATIN_1}.csv"
    private.json("oversample", "in.csv", "-o", uri)
    assert (private.folder / f"{LATIN_1}.csv").exists()
    assert private.json("train", uri, "-o", "model")["train"]["rows"] == 400


def test_a_partition_that_is_not_utf8_is_never_renamed(ballast):
    folder = ballast.folder / "parts" / f"shop={LATIN_1}"
    folder.mkdir(parents=True)
    (ballast.folder / "in.csv").rename(folder / "in.csv")
    assert "partition" in ballast.refuses("oversample", "parts", "-o", "out.csv")


def test_a_socket_path_that_is_not_utf8(private, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t") / LATIN_1
    scratch.mkdir()
    assert "/caf%E9/" in Ballast(private.folder, scratch).json("devices")["address"]
