"""The command lines of svm-train, svm-predict and svm-scale, and the links under those names."""

import subprocess
from pathlib import Path

import pytest
from harness import BAD_INPUT, TIMEOUT, environment, program
from libsvm_tools import Libsvm, header, random_problem, write_lines, write_rows


@pytest.fixture
def data(tmp_path):
    write_rows(tmp_path / "data", *random_problem(0, 0))


def link(name):
    return Path(program("ballast")).resolve().parents[1] / "libexec/ballast" / name


def run_link(name, *arguments, folder, code=0, **variables):
    result = subprocess.run(
        [link(name), *arguments],
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert result.returncode == code, result.stderr
    return result


@pytest.mark.usefixtures("data")
def test_the_links_run_the_tools(tmp_path, remote):
    scaled = run_link("svm-scale", "-s", "ranges", "data", folder=tmp_path).stdout
    (tmp_path / "scaled").write_text(scaled)
    assert run_link("svm-train", "-q", "./scaled", folder=tmp_path).stdout == ""
    printed = run_link("svm-predict", "scaled", "scaled.model", "out", folder=tmp_path).stdout
    assert printed.startswith("Accuracy = ")
    assert remote.run("svm-scale", "-r", "ranges", "data").stdout == scaled
    assert remote.run("svm-predict", "scaled", "scaled.model", "again").stdout == printed
    assert remote.read("again") == remote.read("out")


@pytest.mark.usefixtures("data")
def test_the_variables_apply(tmp_path, daemon, remote):
    run_link("svm-train", "-c", "1.625", "data", folder=tmp_path, BALLAST_SERVER=daemon.address)
    assert remote.json("jobs", "list")["jobs"][0]["spec"]["train"]["c"] == 1.625
    refused = run_link(
        "svm-train", "data", folder=tmp_path, code=BAD_INPUT, BALLAST_DEVICE="cuda:99"
    )
    assert "cuda:99" in refused.stderr


@pytest.mark.usefixtures("data")
def test_flags_that_change_nothing(remote):
    remote.run("svm-train", "data", "plain")
    flags = "-m 500 -h 0 -g 0 -s 0 -t 2 -b 0 -n 0.9 -p 3 -w5 2"
    assert "ignored a weight" in remote.run("svm-train", *flags.split(), "data", "flagged").stderr
    assert remote.read("flagged") == remote.read("plain")


def test_weights_multiply_and_values_may_be_negative(remote):
    write_lines(remote.folder / "data", "+1 1:1 / -1 1:1")
    remote.run("svm-train", "-t", 3, "-r", -1, "-w+1", 2, "-w1.0", 3, "-w-1", 9, "data", "model")
    assert header(remote.folder / "model")["coef0"] == ["-1"]
    assert remote.read("model").endswith(b"SV\n6 1:1 \n-6 1:1 \n")


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("svm-train -x 1 data", "unknown option '-x'"),
        ("svm-train -s 5 data", "from 0 to 4"),
        ("svm-train -v 1 data", "from 2"),
        ("svm-train -c data", "takes a number"),
        ("svm-train -c -1 data", "positive"),
        ("svm-train -s 1 -n 1.5 data", "nu"),
        ("svm-train -t 4 data", "serial number"),
        ("svm-train -q", "name the data"),
        ("svm-train data model -c 1", "too many arguments"),
        ("svm-train data data", "replace the input"),
        ("svm-train absent", "absent"),
        ("svm-train data --json", "--json"),
        ("svm-predict data model", "name the data"),
        ("svm-predict data data out", "not a Ballast model file or a LIBSVM model file"),
        ("svm-scale -l 1 -u 0 data", "lower limit"),
        ("svm-scale -s a -r data data", "together"),
        ("svm-scale -s data data", "replace the input"),
        ("svm-scale -r data data", "line 1"),
    ],
)
def test_bad_usage(remote, line, message):
    assert message in remote.refuses(*line.split())


@pytest.mark.usefixtures("data")
def test_probabilities_need_a_model_with_them(remote):
    remote.run("svm-train", "data")
    assert "-b 1" in remote.refuses("svm-predict", "-b", 1, "data", "data.model", "out")


def test_the_command_line_and_the_output_that_grid_py_relies_on(tmp_path):
    """It quotes the program for a shell, and takes the last word, less its %, of a line."""
    write_lines(tmp_path / "data", " / ".join(["1 1:1", "-1 1:-1"] * 5 + ["1 1:-1"]))
    line = f'"{link("svm-train")}" -c 0.5  -g 3.0517578125e-01  -v 5 -m 300 data '
    printed = subprocess.check_output(
        line, shell=True, cwd=tmp_path, env=environment(), text=True, timeout=TIMEOUT
    )
    rates = [float(one.split()[-1][:-1]) for one in printed.splitlines() if "Cross" in one]
    assert rates == [90.9091]


def test_what_libsvm_trains_and_train_refuses(remote):
    write_lines(remote.folder / "data", " / ".join(f"{i % 60} 1:{i % 60}" for i in range(100)))
    assert (
        "the 60 labels in 100 rows are treated as classes"
        in remote.run("svm-train", "data", "model").stderr
    )
    assert header(remote.folder / "model")["nr_class"] == ["60"]
    write_lines(remote.folder / "data", "1 / -1")
    assert "obj = -2.000000" in remote.run("svm-train", "data", "model").stdout


def test_a_precomputed_row_that_is_cut_short_is_refused(remote):
    write_lines(remote.folder / "data", "1 0:1 1:1 2:0 / -1 0:2 1:0 2:1")
    remote.run("svm-train", "-t", 4, "data", "model")
    write_lines(remote.folder / "data", "1 0:1 1:1 / -1 0:2 1:0 2:1")
    for line in ("svm-train -t 4 data other", "svm-predict data model out"):
        assert "row 1 of the precomputed kernel ends before" in remote.refuses(*line.split())


def test_help(private):
    assert "svm-scale" in private.run("--help").stdout
    assert "-wLABEL" in private.run("svm-train", "--help").stdout
    assert "Usage: svm-predict" in private.run("svm-predict", code=BAD_INPUT).stdout


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 0.7 -y 0 1"])
def test_scaling_is_libsvms_to_the_byte(ballast, flags):
    libsvm = Libsvm(ballast.folder)
    labels, features = random_problem(2, 3, rows=400)
    features[:, 2] = 4  # A constant is dropped.
    features[:300, -1] = 0  # So is a feature that the ranges lack.
    features[:, 0] *= 1e7
    write_rows(ballast.folder / "train", labels[:300], features[:300])
    write_rows(ballast.folder / "test", labels[300:], features[300:])

    ours = ballast.run("svm-scale", *flags.split(), "-s", "ours", "train")
    theirs = libsvm.run("svm-scale", *flags.split(), "-s", "theirs", "train")
    assert ours.stdout == theirs.stdout
    assert bool(ours.stderr) == bool(theirs.stderr)
    assert ballast.read("ours") == ballast.read("theirs")
    restored = ballast.run("svm-scale", "-r", "theirs", "test")
    assert restored.stdout == libsvm.run("svm-scale", "-r", "ours", "test").stdout
    assert "the file of ranges lacks 1 feature," in restored.stderr


def test_scaling_refuses_an_overflow(remote):
    write_lines(remote.folder / "data", "1 1:-1e308 / 1 1:1e308 / 1 1:9e307")
    assert "row 3: a value overflows" in remote.refuses("svm-scale", "-s", "ranges", "data")
