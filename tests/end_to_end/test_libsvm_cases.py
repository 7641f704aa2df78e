"""Inputs that SVM programs are known to get wrong, through svm-train and svm-predict."""

import bz2
import re

import numpy as np
import pytest
from harness import BAD_INPUT, Ballast, Daemon
from libsvm_tools import Libsvm, assert_models_agree, figures, header, write_lines


def train(ballast, lines, *flags):
    """What svm-train prints, and the model's predictions of its own rows."""
    write_lines(ballast.folder / "data", lines)
    printed = ballast.run("svm-train", *flags, "data", "model").stdout
    return printed, predict(ballast)


def predict(ballast):
    ballast.run("svm-predict", "data", "model", "out")
    return ballast.read("out").decode().split()


@pytest.mark.parametrize(
    ("lines", "flags", "objective", "rho"),
    [
        ("1 1:100000 / -1 1:100001", "-g 1", -1.367879, 0),
        ("1 1:1 / -1 1:3", "-t 0 -c 0.1", -0.18, -0.4),
        ("1 2000000000:1 / -1 1:1", "-g 1", -1.135335, 0),
    ],
)
def test_two_rows(remote, device, lines, flags, objective, rho):
    printed, predictions = train(remote, lines, *flags.split(), "--device", device)
    assert figures("obj", printed) == [pytest.approx(objective, abs=1e-6)]
    assert figures("rho", printed) == [pytest.approx(rho, abs=1e-6)]
    assert predictions == ["1", "-1"]


def test_equal_rows_of_both_classes(remote, device):
    printed, _ = train(remote, "1 1:1 / -1 1:1", "--device", device)
    assert (figures("obj", printed), figures("rho", printed)) == ([-2], [0])
    assert remote.read("model").endswith(b"SV\n1 1:1 \n-1 1:1 \n")


def test_class_weights_on_a_line(remote, device):
    lines = " / ".join(f"{i // 2} 1:{i} 2:{i}" for i in range(6))
    flags = f"-w0 0.1 -w1 10 -w2 0.5 -g 0.171428571 --device {device}".split()
    printed, predictions = train(remote, lines, *flags)
    assert predictions == list("111112")
    assert figures("rho", printed) == pytest.approx([0.896348, 0.831735, -0.481742], abs=0.002)


@pytest.mark.parametrize(
    ("lines", "degree", "advice"),
    [("0 1:1 2:99999 / 1 1:2 2:99999", 2, "scal"), ("1 1:100 / -1 1:-100", 31, "overflow")],
)
def test_huge_polynomials_are_right_or_refused(remote, device, lines, degree, advice):
    write_lines(remote.folder / "data", lines)
    flags = ["-t", 1, "-d", degree, "--device", device]
    with remote.start("svm-train", *flags, "data", "model") as process:
        errors = process.communicate(timeout=300)[1]
    if process.returncode == 0:
        assert predict(remote) == [line.split()[0] for line in lines.split(" / ")]
    else:
        assert process.returncode == BAD_INPUT
        assert advice in errors
        assert not (remote.folder / "model").exists()


def test_an_even_polynomial_that_overflows_float32(remote, device):
    """It cannot tell x from -x, so the right model is that of two equal rows."""
    write_lines(remote.folder / "data", "1 1:100 / -1 1:-100")
    with remote.start("svm-train", "-t", 1, "-d", 30, "data", "--device", device) as process:
        printed, errors = process.communicate(timeout=300)
    if process.returncode == 0:
        assert (figures("obj", printed), figures("rho", printed)) == ([-2], [0])
    else:
        assert process.returncode == BAD_INPUT
        assert "overflow" in errors


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("1 1:nan", "line 1: '1:nan'"),
        ("1 1:1 / 1 1:0,5", "line 2: '1:0,5'"),
        ("1 2 3", "line 1: '2'"),
        ("", "data"),
        ("1 4294967297:1", "line 1: '4294967297:1'"),
    ],
)
def test_bad_rows(remote, lines, message):
    train(remote, "1 1:1 / -1 1:2")
    write_lines(remote.folder / "data", lines)
    assert message in remote.refuses("svm-train", "data")
    if lines:
        assert message in remote.refuses("svm-predict", "data", "model", "out")
        assert message in remote.refuses("svm-scale", "data")


def test_oddities_shift_no_index(remote):
    lines = "# a comment\r / 1 qid:7 0:0.5 2:1 # another\r / \r / -1\r"
    _, predictions = train(remote, lines, "-t", 0)
    assert predictions == ["1", "-1"]
    assert remote.read("model").endswith(b"SV\n1 0:0.5 2:1 \n-1 \n")


def test_fractions_are_classes_except_in_libsvms_format(remote):
    write_lines(remote.folder / "data", "0.2 1:1 / 0.7 1:3 / 1.5 1:5")
    assert "'0.2', '0.7'" in remote.refuses("svm-train", "data")
    remote.run("train", "data", "-o", "model")
    assert predict(remote) == ["0.2", "0.7", "1.5"]


def test_rows_narrower_and_wider_than_in_training(remote):
    train(remote, "1 1:1 3:1 / -1 2:1 / -1 1:3 / 1 3:2", "-c", 10)
    for lines in ("1 1:1 / -1 1:2.5", "1 3:1 9:0.5 / 1 3:1 9:30 / -1 2:1 9:30"):
        write_lines(remote.folder / "data", lines)
        Libsvm(remote.folder).run("svm-predict", "data", "model", "theirs")
        assert predict(remote) == remote.read("theirs").decode().split()


@pytest.mark.slow
def test_adult_with_narrower_test_rows(remote, public_data):
    remote.run("svm-train", "-q", public_data("libsvm/a9a.xz"), "model")
    printed = remote.run("svm-predict", public_data("libsvm/a9a.t.xz"), "model", "out").stdout
    assert figures("Accuracy", printed) == [pytest.approx(84.8166, abs=0.02)]


@pytest.mark.parametrize(
    ("scaled", "flags", "accuracy"),
    [(False, "", 66.925), (True, "", 96.15), (True, "-c 2 -g 2", 96.875)],
)
def test_the_guide_to_scaling(remote, public_data, scaled, flags, accuracy):
    files = {"train": public_data("libsvm/svmguide1"), "test": public_data("libsvm/svmguide1.t")}
    for (name, path), flag in zip(files.items(), ["-s", "-r"], strict=True):
        text = remote.run("svm-scale", flag, "ranges", path).stdout if scaled else path.read_text()
        (remote.folder / name).write_text(text)
    libsvm = Libsvm(remote.folder)
    remote.run("svm-train", *flags.split(), "train", "ours")
    libsvm.run("svm-train", *flags.split(), "train", "theirs")
    ours, theirs = assert_models_agree(remote, libsvm, "test")
    assert figures("Accuracy", theirs) == [accuracy]
    labels = [line.split()[0] for line in remote.read("test").decode().splitlines()]
    right = np.loadtxt(remote.folder / "ours.out") == np.array(labels, float)
    assert figures("Accuracy", ours) == [pytest.approx(100 * right.mean())]


def peak_memory(daemon):
    with open(f"/proc/{daemon.process.pid}/status") as status:
        return int(re.search(r"VmHWM:\s+(\d+) kB", status.read())[1]) * 1024


def test_a_huge_index_takes_no_memory(tmp_path, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        ballast = Ballast(tmp_path, tmp_path, daemon.address)
        before = peak_memory(daemon)
        assert train(ballast, "1 2000000000:1 / -1 1:1", "-g", 1, "--device", "cpu")[1] == [
            "1",
            "-1",
        ]
        scaled = ballast.run("svm-scale", "data").stdout
        assert scaled == "1 1:-1 2000000000:1 \n-1 1:1 2000000000:-1 \n"
        assert peak_memory(daemon) - before < 200 << 20


@pytest.mark.parametrize("step", [8, pytest.param(1, marks=pytest.mark.slow)])
def test_news20_is_never_dense(tmp_path, tmp_path_factory, public_data, step):
    lines = bz2.decompress(public_data("libsvm/news20.bz2").read_bytes()).splitlines(True)[::step]
    (tmp_path / "data").write_bytes(b"".join(lines))
    # Each thread has its own working memory, which has nothing to do with the rows' layout.
    with Daemon(tmp_path_factory.mktemp("daemon"), "--threads", "2") as daemon:
        ballast = Ballast(tmp_path, tmp_path, daemon.address)
        before = peak_memory(daemon)
        ballast.run("svm-train", "-t", 0, "-c", 0.1, "data", "model", "--device", "cpu")
        printed = ballast.run("svm-predict", "data", "model", "out", "--device", "cpu").stdout
        dense_bytes = len(lines) * 62061 * 4
        assert peak_memory(daemon) - before < dense_bytes / 4
    assert set(map(int, header(tmp_path / "model")["label"])) == {int(x.split()[0]) for x in lines}
    assert figures("Accuracy", printed)[0] > 95
