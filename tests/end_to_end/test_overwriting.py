"""What an output may replace, and what it keeps of a file that it does replace."""

import os
import stat
import subprocess
from urllib.parse import quote

import pytest
from harness import Ballast

pytestmark = pytest.mark.usefixtures("table")


@pytest.fixture
def sharing(private, daemon, table, request):
    """`ballast --server`, in a folder that the daemon may open too. It holds in.csv and model."""
    folder = daemon.allowed / f"100% {request.node.name}"
    folder.mkdir()
    table.to_csv(folder / "in.csv", index=False)
    ballast = Ballast(folder, private.scratch, daemon.address)
    ballast.run("train", "in.csv", "-o", "model")
    return ballast


def test_a_path_and_a_uri_can_be_one_file(sharing):
    table, model = ((sharing.folder / name).as_uri() for name in ("in.csv", "model"))
    (sharing.folder / "link").symlink_to("in.csv")
    for arguments in [
        ["train", table, "-o", "in.csv"],
        ["train", table, "-o", "link"],
        ["train", f"FILE://localhost{quote(str(sharing.folder))}/link", "-o", "in.csv"],
        ["train", "in.csv", "-o", table],
        ["train", "in.csv", "-o", table, "--detach"],
        ["predict", model, "in.csv", "-o", "model"],
        ["predict", "model", table, "-o", model],
        ["export", model, "-o", "model"],
        ["oversample", table, "-o", "out.csv", "--report", "in.csv"],
        ["evaluate", model, "in.csv", "--report", "model"],
    ]:
        assert "would replace the input" in sharing.refuses(*arguments), arguments
    output = (sharing.folder / "out").as_uri()
    assert "the same file" in sharing.refuses(
        "oversample", "in.csv", "-o", output, "--report", "out"
    )
    assert "a part of" in sharing.refuses("train", sharing.folder.as_uri(), "-o", "new")
    assert "a part of" in sharing.refuses("train", ".", "-o", output)


def test_a_fetched_result_spares_its_jobs_input(sharing):
    for source in ("in.csv", (sharing.folder / "in.csv").as_uri()):
        job = sharing.json("oversample", source, "--detach", "--report", "page")["id"]
        for flag in ("-o", "--report"):
            result = sharing.run("jobs", "fetch", job, flag, "in.csv", code=2)
            assert "would replace the input" in result.stderr
        assert sharing.read("in.csv").count(b"\n") == 231


def test_standard_streams_are_files_too(ballast):
    ballast.run("train", "in.csv", "-o", "model")
    for name, arguments in [
        ("in.csv", ["train", "-", "-o", "in.csv"]),
        ("in.csv", ["oversample", "-", "-o", "out.csv", "--report", "in.csv"]),
        ("model", ["predict", "-", "in.csv", "-o", "model"]),
    ]:
        with (ballast.folder / name).open() as file:
            assert "would replace" in ballast.refuses(*arguments, stdin=file)
    with (ballast.folder / "in.csv").open("a") as file:
        assert "would replace" in ballast.refuses("oversample", "in.csv", "-o", "-", stdout=file)


def test_a_read_only_file_is_not_replaced(ballast):
    (ballast.folder / "old").write_text("an earlier result")
    (ballast.folder / "old").chmod(0o444)
    for flags in (["-o", "old"], ["-o", "new", "--report", "old"]):
        assert "read-only" in ballast.refuses("oversample", "in.csv", *flags)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")
def test_a_replaced_file_keeps_its_owner_group_and_mode(ballast):
    path = ballast.folder / "out.csv"
    path.write_text("an earlier result")
    os.chown(path, 12345, 23456)
    path.chmod(0o640)
    ballast.run("oversample", "in.csv", "-o", "out.csv")
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (12345, 23456, 0o640)
    assert path.read_text().count("\n") == 401


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")
def test_a_group_that_cannot_be_kept_matters_only_if_it_has_rights_of_its_own(private):
    without_chown = ["--bounding-set=-chown", "--clear-groups"]
    if subprocess.run(["setpriv", *without_chown, "true"]).returncode != 0:
        pytest.skip("needs the right to drop capabilities")
    path = private.folder / "model"
    path.write_text("an earlier model")
    os.chown(path, 0, 23456)
    command = [*without_chown, "ballast", "train", "in.csv", "-o", "model"]
    path.chmod(0o640)
    assert "could not keep its group" in private.refuses(*command, executable="setpriv")
    path.chmod(0o644)
    private.run(*command, executable="setpriv")
    assert path.read_bytes().startswith(b"\x89BLSTM")
