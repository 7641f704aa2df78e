"""Each fault gets an error that names it, changes no file, and leaves the daemon serving."""

import json
import lzma
import re

import grpc
import pytest
from harness import BAD_INPUT, TIMEOUT, Ballast, free_addresses

pytestmark = pytest.mark.usefixtures("table")

BAD_FILES = {
    "one_class.csv": (b"x,label\n1,a\n2,a\n3,a\n", "class"),
    "ragged.csv": (b"x,z,label\n1,2,a\n3,4,b\n5,a\n6,7,b\n", "ragged.csv.*line 4"),
    "empty.csv": (b"", "empty.csv"),
    "cut.csv.xz": (lzma.compress(b"x,label\n" + b"1,a\n2,b\n" * 99)[:-20], "cut.csv.xz"),
    "cut.parquet": (b"PAR1" + bytes(100), "cut.parquet"),
    "bad.libsvm": (b"1 1:1\n-1 1:2\n1 1:0,5\n", "bad.libsvm.*line 3.*0,5"),
}


@pytest.fixture(autouse=True)
def precious_output(tmp_path):
    (tmp_path / "out").write_text("an earlier result")


@pytest.mark.parametrize("command", ["oversample", "train"])
@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(ballast, command, name):
    contents, pattern = BAD_FILES[name]
    (ballast.folder / name).write_bytes(contents)
    message = ballast.refuses(command, name, "-o", "out")
    assert re.search(pattern, message)
    assert "ballast-" not in message, "names a file of the daemon's"
    if ballast.server:
        ballast.run(command, "in.csv", "-o", "out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("oversample nowhere.csv -o out", "nowhere.csv: no such file"),
        ("oversample in.csv -o nowhere/out.csv", "nowhere/out.csv"),
        ("oversample in.csv -o .", "would replace the input"),
        ("oversample in.csv -o ./in.csv", "would replace the input in.csv"),
        ("oversample in.csv -o new.csv --label colour", "colour"),
        ("oversample in.csv -o out --carry spend,colour", "colour"),
        ("oversample in.csv -o out --count gone=5", "gone"),
        ("oversample in.csv -o out --ratio -1", "ratio"),
        ("oversample in.csv -o out --device cuda:99", "cuda:99"),
        ("oversample in.csv -o out --device tpu", "tpu"),
        ("train in.csv -o out --label colour", "colour"),
        ("train in.csv -o out -c 0", "C"),
        ("predict nowhere.model in.csv -o out", "nowhere.model: no such file"),
        ("predict in.csv in.csv -o out", "in.csv"),
    ],
)
def test_bad_request(ballast, arguments, cause):
    assert cause in ballast.refuses(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a command: oversample, undersample, train"),
        ("jobs", "name a command: list, show"),
        ("balance in.csv", "did not expect 'balance'"),
        ("oversample", "IN is required; see 'ballast oversample --help'"),
        ("oversample in.csv", "name the output with -o"),
        ("oversample in.csv -o out --lable churn", "did not expect '--lable'"),
        ("oversample in.csv -o out --method best", "--method takes one of smote, random"),
        ("oversample in.csv -o out -k 2.5", "-k takes a whole number, not '2.5'"),
        ("oversample in.csv -o out -k 2 -k 3", "-k is given twice"),
        ("oversample in.csv -o out --seed -1", "--seed takes a whole number of 0 or more"),
        ("oversample in.csv -o out --ratio nan", "--ratio takes a number, not 'nan'"),
        ("oversample in.csv -o out --count 50", "--count takes LABEL=N, not '50'"),
        ("oversample in.csv -o out --count a=5 --count a=6", "--count names 'a' twice"),
        ("train in.csv -o out --class-weight a=2 --class-weight a=3", "names 'a' twice"),
        ("oversample in.csv --detach", "--detach needs --server"),
        ("train in.csv -o out --class-weight heavy", "takes balanced|LABEL=W, not 'heavy'"),
        ("predict - - -o out", "cannot both be standard input"),
        ("jobs list", "--server"),
        ("devices --server localhost", "use HOST:PORT"),
    ],
)
def test_bad_usage(private, arguments, cause):
    assert cause in private.refuses(*arguments.split())


def test_a_table_without_the_models_columns(ballast, table):
    ballast.run("train", "in.csv", "-o", "model")
    table.drop(columns="spend").to_csv(ballast.folder / "less.csv", index=False)
    assert "spend" in ballast.refuses("predict", "model", "less.csv", "-o", "out")


def test_a_uri_that_the_daemon_does_not_allow(remote):
    assert "--allow" in remote.refuses(
        "oversample", (remote.folder / "in.csv").as_uri(), "-o", "out"
    )
    assert "--allow" in remote.refuses(
        "oversample", "in.csv", "-o", (remote.folder / "out").as_uri()
    )


def test_a_truncated_upload(remote):
    def field(number, data):
        """A protobuf field of fewer than 128 bytes. `ballast` itself never omits a trailer."""
        return bytes([number << 3 | 2, len(data)]) + data

    with grpc.insecure_channel(remote.server, [("grpc.enable_http_proxy", 0)]) as channel:
        dataset = channel.unary_unary("/ballast.v1.Ballast/CreateDataset")(b"", timeout=TIMEOUT)
        header, chunk = field(1, field(1, dataset[2 : 2 + dataset[1]])), field(2, b"1,a\n2,b\n")
        upload = channel.stream_unary("/ballast.v1.Ballast/UploadPart")
        with pytest.raises(grpc.RpcError, match="truncated: it ended after 8 bytes"):
            upload(iter([header, chunk]), timeout=TIMEOUT)
    remote.run("oversample", "in.csv", "-o", "out")


def test_a_full_disk_is_not_bad_input(ballast):
    assert "No space" in ballast.refuses("oversample", "in.csv", "-o", "/dev/full", code=1)


def test_an_unreachable_daemon(private):
    [address] = free_addresses(1)
    nobody = Ballast(private.folder, private.scratch, address)
    message = nobody.refuses("oversample", "in.csv", "-o", "out", code=1)
    assert f"cannot reach ballastd at {address} (Connection refused)" in message


@pytest.mark.parametrize(
    ("arguments", "cause"), [("in.csv --label colour", "colour"), ("nowhere.csv", "nowhere.csv")]
)
def test_json_describes_a_failure(ballast, arguments, cause):
    result = ballast.run("oversample", *arguments.split(), "-o", "out", "--json", code=BAD_INPUT)
    job = json.loads(result.stdout)
    assert job["state"] == "FAILED"
    assert cause in job["error"]["message"]
    assert job["error"]["message"] in result.stderr
