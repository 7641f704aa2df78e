"""The caller's own files: folders, inputs that change, and outputs that replace something."""

import os
import stat
import struct
import subprocess
import sys

import ballast
import pytest
from faults import Relay
from harness import TIMEOUT, Ballast
from tables import blobs

ACL = "system.posix_acl_access"
ROWS = b"1.5,2.5,a\n3.5,4.5,b\n" * 50_000


@pytest.fixture
def folder(server, request):
    """One that the daemon may open too. It holds in.csv."""
    path = server.allowed / f"100% {request.node.name}"
    path.mkdir()
    blobs().to_csv(path / "in.csv", index=False)
    return path


def test_a_folder_has_the_rows_that_the_daemon_finds(client, folder):
    names = ["k=1/_run=2/p.csv", "k=1/_run=10/p.csv", "k=1-late/_run=1/p.csv", "k=1/_run=2/P.csv"]
    names += ["k=é/_run=1/p.csv", os.fsdecode(b"k=z/_run=1/\xe9.csv")]
    for x, name in enumerate([*names, "k=1/_temporary/p.csv", "k=1/_run=2/.p.csv", "_SUCCESS"]):
        (folder / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "t" / name).write_text(f"x,label\n{x},a\n{x},b\n")
    (folder / "t/k=1/_run=2/empty.csv").touch()
    by_path, by_uri = (
        client.oversample(source, label="label", method="random").result()
        for source in (folder / "t", (folder / "t").as_uri())
    )
    assert by_path["x"].to_pylist()[::2] == [2, 1, 3, 0, 5, 4]
    assert by_path.equals(by_uri)


def test_a_link_to_a_folder_is_followed_no_more_than_the_daemon_follows_it(client, folder):
    (folder / "loop").symlink_to(".")
    for source in (folder, folder.as_uri()):
        with pytest.raises(ballast.BallastError, match=r"cannot read .*loop"):
            client.inspect(source).result()


def cut(folder):
    (folder / "big.csv").write_bytes(b"")


def rewrite(folder):
    with (folder / "big.csv").open("r+b") as file:
        file.write(b"9")


def append(folder):
    with (folder / "big.csv").open("ab") as file:
        file.write(ROWS)


def add_file(folder):
    (folder / "late.csv").write_bytes(ROWS)


@pytest.mark.parametrize("route", ["python", "cli"])
@pytest.mark.parametrize(
    ("name", "change"),
    [("big.csv", cut), ("big.csv", rewrite), ("big.csv", append), (".", cut), (".", add_file)],
)
def test_a_table_that_changes_during_its_upload_fails(server, tmp_path, route, name, change):
    (tmp_path / "big.csv").write_bytes(ROWS * 3)
    with meddling(server, lambda: change(tmp_path)) as relay:
        if route == "cli":
            result = Ballast(tmp_path, tmp_path, relay.address).run("inspect", name, code=2)
            assert "changed while it was being uploaded" in result.stderr
            return
        with (
            ballast.connect(relay.address) as client,
            pytest.raises(ballast.PreconditionError, match="changed while it was being uploaded"),
        ):
            client.inspect(tmp_path / name)


def test_standard_input_that_is_cut_during_its_upload_fails(server, tmp_path):
    (tmp_path / "big.csv").write_bytes(ROWS * 3)
    with meddling(server, lambda: cut(tmp_path)) as relay, (tmp_path / "big.csv").open() as file:
        result = Ballast(tmp_path, tmp_path, relay.address).run("inspect", "-", stdin=file, code=2)
    assert "standard input changed" in result.stderr


def meddling(server, change):
    """A relay that calls `change` once, when half a megabyte has gone through it."""
    pending = [change]

    def observe(passed):
        if passed > 500_000 and pending:
            pending.pop()()

    relay = Relay(server.address)
    relay.observe = observe
    return relay


def test_a_pipes_copy_has_no_name(server, tmp_path):
    script = """
import os, sys, ballast
client = ballast.connect(sys.argv[1])
dataset = client.upload("/dev/stdin")
print(client.inspect(dataset).result().rows, os.listdir(os.environ["TMPDIR"]))
"""
    result = subprocess.run(
        [sys.executable, "-c", script, server.address],
        input=ROWS,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        timeout=TIMEOUT,
    )
    assert result.stdout == b"100000 []\n", result.stderr


def test_an_output_replaces_neither_table_nor_model(client, folder):
    table, model = folder / "in.csv", folder / "model"
    client.train(table).save(model)
    before = table.read_bytes(), model.read_bytes()
    with client.upload(table) as dataset:
        for attempt in [
            lambda: client.train(table, output=table.as_uri()),
            lambda: client.train(dataset, output=str(table)),
            lambda: client.predict(model, table, output=model.as_uri()),
            lambda: client.train(table).save(table),
            lambda: client.train(table.as_uri()).save(table),
            lambda: client.job(client.train(table.as_uri()).id).save(table),
            lambda: client.oversample(table, report=True).save_report(table),
            lambda: client.predict(model, table).save(model),
            lambda: client.export(model.as_uri(), format="onnx").save(model),
        ]:
            with pytest.raises(ballast.InvalidInputError, match="would replace the input"):
                attempt()
    assert (table.read_bytes(), model.read_bytes()) == before
    model.unlink()
    with pytest.raises(ballast.InvalidInputError, match="a part of the input"):
        client.train(folder).save(model)
    client.train(folder).save(folder / "_model")


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(ballast.PermissionDeniedError, match="read-only"):
        ballast.Model(b"new").save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_replaced_file_keeps_its_group_and_mode(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    group = 23456 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(path, -1, group)
    path.chmod(0o640)
    ballast.Model(b"new").save(path)
    status = path.stat()
    assert (path.read_bytes(), status.st_gid, stat.S_IMODE(status.st_mode)) == (
        b"new",
        group,
        0o640,
    )


@pytest.mark.parametrize("route", ["python", "cli"])
def test_a_replaced_file_keeps_its_access_control_list(client, server, folder, route):
    # The owner may write, user 12345 may read, and the group and all others may do nothing.
    entries = [(1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    path = folder / "model"
    path.write_bytes(b"old")
    try:
        os.setxattr(path, ACL, acl)
    except OSError:
        pytest.skip("needs a file system with access control lists")
    if route == "cli":
        Ballast(folder, folder, server.address).run("train", "in.csv", "-o", "model")
    else:
        client.train(folder / "in.csv").save(path)
    assert path.read_bytes() != b"old"
    assert os.getxattr(path, ACL) == acl


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    ballast.Model(b"new").save(tmp_path / "pipe")
    assert os.read(reader, 10) == b"new"
    os.close(reader)
