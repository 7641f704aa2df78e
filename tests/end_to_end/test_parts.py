"""Folders of Parquet parts hold the rows that one file would, and appear whole or not at all."""

import datetime
import shutil
import signal
import stat

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from ballast import _transfer
from harness import TIMEOUT, Ballast, Daemon, wait_until
from soak import Caller
from tables import files_in, names_in

pytestmark = pytest.mark.usefixtures("table")
ENDLESS = ["--count", "leave=1000000000"]


def test_a_folder_has_the_rows_of_a_file(ballast):
    ballast.run("oversample", "in.csv", "-o", "one.parquet")
    ballast.run("oversample", "in.csv", "-o", "out/")
    assert names_in(ballast.folder) == ["in.csv", "one.parquet", "out"]
    assert names_in(ballast.folder / "out") == ["_SUCCESS", "part-00000.parquet"]
    assert pq.read_table(ballast.folder / "out") == pq.read_table(ballast.folder / "one.parquet")


def test_partitions_keep_the_order_of_their_rows(private, remote):
    private.run("oversample", "in.csv", "-o", "one.parquet", "--lineage")
    for ballast, name in [(private, "out"), (remote, "fetched")]:
        ballast.run("oversample", "in.csv", "-o", name, "--partition-by", "churn,5", "--lineage")
    assert files_in(private.folder / "out") == files_in(private.folder / "fetched")
    rows = pq.read_table(private.folder / "one.parquet")
    folders = list(private.folder.glob("out/*/*"))
    assert len(folders) == 6
    for folder in folders:
        wanted = ds.field("churn") == folder.parent.name.removeprefix("churn=")
        wanted &= ds.field("plan") == folder.name.removeprefix("plan=")
        stored = pq.ParquetFile(folder / "part-00000.parquet").read()
        assert stored == rows.filter(wanted).drop_columns(["churn", "plan"])


def test_any_value_comes_back_from_the_name_of_its_folder(remote):
    texts = ["a/b", "c d", "100%", "é=ü", "x+y:z", None, "..", "_x", "%2F", "a\\b\n*"]
    keys = {
        "_the key": texts * 4,
        "whole": [-3, None] * 20,
        "day": [datetime.date(2024, 2, 29)] * 40,
        "ratio": [-1.25, 1e100] * 20,
        "flag": [True, False] * 20,
    }
    kinds = pa.array(["u", "v"] * 20).dictionary_encode()
    rows = pa.table({"n": range(40), "kind": kinds, "label": [0, 1] * 20} | keys)
    with pa.ipc.new_file(remote.folder / "in.arrow", rows.schema) as writer:
        writer.write(rows)
    remote.run("oversample", "in.arrow", "-o", "out", "--partition-by", ",".join(keys))
    hive = ds.partitioning(rows.select(keys).schema, flavor="hive")
    found = ds.dataset(remote.folder / "out", partitioning=hive).to_table().sort_by("n")
    assert found.to_pylist() == rows.to_pylist()
    assert found.schema.field("kind").type == kinds.type
    remote.run("oversample", "out", "-o", "again.parquet")
    again = pq.read_table(remote.folder / "again.parquet").sort_by("n")
    assert again.select(["_the key", "whole"]).to_pylist() == rows.select([3, 4]).to_pylist()


def test_predictions_and_fetched_results(remote):
    remote.run("train", "in.csv", "-o", "model")
    job = remote.json("predict", "model", "in.csv", "--decision-values", "--detach")["id"]
    remote.run("jobs", "fetch", job, "-o", "out", "--partition-by", "prediction")
    assert names_in(remote.folder / "out") == ["_SUCCESS", "prediction=leave", "prediction=stay"]
    assert pq.read_table(remote.folder / "out").num_rows == 230
    assert "a model is one file" in remote.refuses("train", "in.csv", "-o", "models/")


def test_a_download_of_parts_resumes_at_any_byte(daemon, remote):
    job = remote.json("oversample", "in.csv", "--detach")["id"]
    with Caller(daemon.address) as caller:
        caller.watch(job)

        def download(skipped):
            def request(offset):
                file = {"partition_by": ["plan"], "offset": skipped + offset}
                return {"job_id": job, "file": file}

            return b"".join(_transfer.read_bytes(caller.connection, "ReadRows", request))

        whole = download(0)
        assert whole.startswith(b"P\x1d\0\0\0plan=basic/part-00000.parquetD\4\0\0\0PAR1")
        for skipped in (3, len(whole) // 2, len(whole)):
            assert download(skipped) == whole[skipped:]


def test_a_result_without_rows_keeps_its_columns(ballast, table):
    flags = ["--synthetic-only", "--ratio", 0.01, "--partition-by", "plan"]
    ballast.run("oversample", "in.csv", "-o", "out", *flags)
    found = pq.read_table(ballast.folder / "out")
    assert (found.num_rows, found.column_names) == (0, list(table))


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-o", "out", "--partition-by", "shop"], "no partition column 'shop'"),
        (["-o", "out", "--partition-by", "plan,5"], "--partition-by names column 'plan' twice"),
        (["-o", "out", "--partition-by", "1,2,3,4,5,6"], "names every column"),
        (["-o", "out.csv", "--partition-by", "plan"], "ask for CSV"),
        (["-o", "out/", "--compression", "gzip"], "ask for compression"),
        (["-o", "-", "--partition-by", "plan"], "writes a folder"),
        (["-o", "absent/out/"], "does not exist"),
        (["-o", "in.csv/"], "a file has that name"),
        (["-o", "./"], "would replace the input"),
    ],
)
def test_what_cannot_be_a_folder_is_refused(ballast, flags, reason):
    assert reason in ballast.refuses("oversample", "in.csv", *flags)
    assert names_in(ballast.folder) == ["in.csv"]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("", "cannot tell from a missing cell"),
        ("__HIVE_DEFAULT_PARTITION__", "cannot tell from a missing cell"),
        ("é" * 200, "too long"),
        ([1], "takes only text, numbers, booleans and dates"),
    ],
)
def test_a_value_that_no_folder_can_have_is_refused(remote, value, reason):
    rows = pa.table({"x": [1.5, 2.5], "key": [None, value], "label": [0, 1]})
    pq.write_table(rows, remote.folder / "in.parquet")
    flags = ["-o", "out", "--partition-by", "key", "--carry", "key"]
    assert reason in remote.refuses("oversample", "in.parquet", *flags)


def test_only_an_empty_folder_or_an_earlier_output_is_replaced(ballast):
    out = ballast.folder / "out"
    out.mkdir(0o750)
    ballast.run("oversample", "in.csv", "-o", "out/", "--partition-by", "plan")
    (ballast.folder / "link").symlink_to(out)
    ballast.run("oversample", "in.csv", "-o", "link/", "--partition-by", "churn")
    assert names_in(out) == ["_SUCCESS", "churn=leave", "churn=stay"]
    assert names_in(ballast.folder) == ["in.csv", "link", "out"]
    assert stat.S_IMODE(out.stat().st_mode) == 0o750

    job = ["oversample", "in.csv", "-o", "out/"]
    for source in ("out", "out/churn=stay", "link/churn=stay/part-00000.parquet"):
        assert "would replace the input" in ballast.refuses("oversample", source, "-o", "out/")
    out.chmod(0o550)
    assert "read-only" in ballast.refuses(*job)
    out.chmod(0o750)
    (out / "churn=stay/notes.txt").write_text("mine")
    assert "it holds 'churn=stay/notes.txt'" in ballast.refuses(*job)
    (out / "churn=stay/notes.txt").unlink()
    (out / "_SUCCESS").write_text("")  # As Spark writes it.
    assert "only a folder that Ballast wrote" in ballast.refuses(*job)


def has_hidden_part(folder):
    return lambda: any(folder.glob(".ballast-*/plan=*/part-*"))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_is_stopped_leaves_the_old_folder(ballast, signal_number):
    job = ["oversample", "in.csv", "-o", "out", "--partition-by", "plan"]
    ballast.run(*job)
    old = files_in(ballast.folder / "out")
    with ballast.start(*job, *ENDLESS) as run:
        wait_until(has_hidden_part(ballast.folder), "the first part")
        run.send_signal(signal_number)
        assert run.wait(TIMEOUT) != 0
    assert files_in(ballast.folder / "out") == old
    wait_until(lambda: not list(ballast.scratch.iterdir()), "a private daemon to end")
    if signal_number == signal.SIGKILL:
        ballast.run(*job)  # This removes what a killed process left.
    assert names_in(ballast.folder) == ["in.csv", "out"]


def test_a_killed_daemon_leaves_no_folder_and_then_writes_it_whole(private, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("own")) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        flags = ["-o", (daemon.allowed / "out").as_uri(), "--partition-by", "plan", "--detach"]
        job = remote.json("oversample", "in.csv", "--count", "leave=5000000", *flags)["id"]
        wait_until(has_hidden_part(daemon.allowed), "the first part")
        daemon.end()
        assert [name[:9] for name in names_in(daemon.allowed)] == [".ballast-"]
        daemon.spawn()
        daemon.wait_until_ready()
        remote.run("jobs", "watch", job)
        assert names_in(daemon.allowed) == ["out"]
        assert ds.dataset(daemon.allowed / "out").count_rows() == 5_000_200
        shutil.rmtree(daemon.allowed / "out")


def test_a_shared_daemon_replaces_only_the_callers_own_folder(private, tmp_path_factory):
    home = tmp_path_factory.mktemp("shared")
    (home / "allowed/nested/kept").mkdir(parents=True)
    (home / "tokens").write_text("ann secret-of-ann-0123456789\nbob secret-of-bob-0123456789\n")
    flags = ["--token-file", home / "tokens", "--allow-read", home / "allowed/nested/kept"]
    with Daemon(home, *flags) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        ann, bob = ({"BALLAST_TOKEN": f"secret-of-{name}-0123456789"} for name in ("ann", "bob"))

        def job(folder):
            return ["oversample", "in.csv", "-o", f"{folder.as_uri()}/"]

        for seed in range(2):
            remote.run(*job(daemon.allowed / "out"), "--seed", seed, env=ann)
        before = files_in(daemon.allowed)
        for folder, reason in [
            (daemon.allowed / "out", "--allow-replace"),
            (daemon.allowed, "but only write within it"),
            (daemon.allowed / "nested", "fewer rights"),
            (daemon.allowed / "nested/kept/out", "for reading only"),
            (home / "out", "outside what --allow lists"),
        ]:
            assert reason in remote.refuses(*job(folder), env=bob)
        assert files_in(daemon.allowed) == before


def test_memory_and_open_files_do_not_grow_with_the_partitions(private, tmp_path_factory):
    """The result is 400 MB in memory, and each batch of it has rows of all 250 partitions."""
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.integers(0, 2, 3000) / 2 for i in range(8)}
    columns |= {"key": np.arange(3000) % 250, "label": np.arange(3000) < 1000}
    pq.write_table(pa.table(columns), private.folder / "in.parquet")
    flags = ["--host-memory", "256MiB", "--threads", "2"]
    launcher = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh"]
    with Daemon(tmp_path_factory.mktemp("limited"), *flags, launcher=launcher) as daemon:
        before = daemon.memory_mib("VmHWM")
        job = ["oversample", "in.parquet", "--method", "random", "--count", "true=5500000"]
        remote = Ballast(private.folder, private.scratch, daemon.address)
        remote.run(*job, "--partition-by", "key", "-o", (daemon.allowed / "out").as_uri())
        assert daemon.memory_mib("VmHWM") - before < 256
    assert len(names_in(daemon.allowed / "out")) == 251
    assert ds.dataset(daemon.allowed / "out").count_rows() == 5_502_000
    shutil.rmtree(daemon.allowed / "out")


def test_a_column_with_too_many_values_is_refused(remote):
    flags = ["--count", "leave=200000", "--values", "any", "--partition-by", "spend,calls"]
    assert "limit of 100000 partitions" in remote.refuses("oversample", "in.csv", "-o", "o", *flags)
