"""What pip installs works outside the checkout, in a new environment of the oldest Python.

Python comes from conda-forge, and the requirements from PyPI.
"""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from deploy_tools import ROOT, run
from harness import TIMEOUT, Ballast, environment

OLDEST_PYTHON = "3.10"
BUILD_SECONDS = 3600
ESTIMATORS = """
import pickle, sys, ballast
from ballast.sklearn import SMOTE, SVC
from sklearn.datasets import make_classification
assert ballast.__file__.startswith(sys.prefix)
x, y = make_classification(300, weights=[0.9], flip_y=0, random_state=0)
common = (y == 0).sum()
x, y = SMOTE(random_state=0).fit_resample(x, y)
assert (len(y), y.sum()) == (2 * common, common)
assert pickle.loads(pickle.dumps(SVC().fit(x, y))).score(x, y) > 0.95
"""


class Environment:
    """A new virtual environment, whose programs run with no PATH to find others by."""

    def __init__(self, python, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self._python = python
        run(python, "-I", "-m", "venv", "--without-pip", folder)

    def install(self, *arguments):
        pip = [self._python, "-m", "pip", f"--python={self.bin}/python", "install", "--no-compile"]
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        run(*pip, *arguments, env=variables, cwd=self.folder, timeout=BUILD_SECONDS)

    def run(self, name, *arguments, **options):
        bare = {"PATH": "/nonexistent", "AWS_EC2_METADATA_DISABLED": "true"}
        return run(self.bin / name, *arguments, env=bare, cwd=self.folder, **options)


@pytest.fixture(scope="module")
def new_environment(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("python") / "env"
    tool = next(filter(shutil.which, ["micromamba", "mamba"]), "conda")
    flags = ["--yes", f"--prefix={prefix}", "--override-channels", "--channel=conda-forge"]
    run(tool, "create", *flags, f"python={OLDEST_PYTHON}", "pip", timeout=BUILD_SECONDS)
    return lambda: Environment(prefix / "bin/python", tmp_path_factory.mktemp("venv"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "tools/wheels.sh", sys.prefix, folder, timeout=BUILD_SECONDS)
    return folder


@pytest.fixture(scope="module")
def installed(new_environment, dist):
    made = new_environment()
    made.install(*dist.glob("*.whl"))
    return made


def assert_balances_and_trains(installed, client):
    client.run("oversample", "in.csv", "-o", "expected.csv")
    installed.run(
        "ballast", "oversample", client.folder / "in.csv", "-o", client.folder / "out.csv"
    )
    assert client.read("out.csv") == client.read("expected.csv")
    installed.run("python", "-c", ESTIMATORS)


def test_the_wheels_balance_and_train(installed, client):
    assert_balances_and_trains(installed, client)


def test_the_programs_load_only_their_own_libraries_and_the_c_library(installed):
    (programs,) = installed.folder.glob("lib/python*/site-packages/ballast_programs")
    for name in ["ballast", "ballastd"]:
        lines = run("ldd", programs / "bin" / name).splitlines()
        found = dict(line.split()[:3:2] for line in lines if "=>" in line)
        others = {name for name, path in found.items() if not path.startswith(f"{programs}/")}
        assert "libstdc++.so.6" in found
        assert {name.partition(".")[0] for name in others} <= {
            f"lib{name}" for name in ["c", "dl", "m", "mvec", "pthread", "resolv", "rt", "util"]
        }
    assert list(programs.glob("share/doc/ballast/third-party/*/LICENSE*"))


def test_the_scripts_are_the_programs_themselves(installed, tmp_path):
    """Exit statuses and signals pass through, because no Python process stays in between."""
    ballast = Ballast(tmp_path, tmp_path)
    script = installed.bin / "ballast"
    assert "no.csv" in ballast.refuses("oversample", "no.csv", "-o", "out.csv", executable=script)
    command = [installed.bin / "ballastd", f"--listen=unix:{tmp_path}/s", "--http=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as daemon:
        try:
            assert daemon.stdout.readline().startswith(b"unix:")
            assert Path(f"/proc/{daemon.pid}/exe").readlink().name == "ballastd"
        finally:
            daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(TIMEOUT) == 0


def test_the_platform_wheel_holds_all_of_the_pure_one(dist):
    def contents(pattern):
        (path,) = dist.glob(pattern)
        with zipfile.ZipFile(path) as wheel:
            names = (name for name in wheel.namelist() if name.startswith("ballast/"))
            return {name: wheel.read(name) for name in names if name != "ballast/LICENSE"}

    pure = contents("ballast_client-*-py3-none-any.whl")
    assert "ballast/contract.binpb" in pure
    assert pure == contents("ballast_full-*-py3-none-manylinux_2_28_x86_64.whl")


def test_the_sdist_holds_every_source_file_and_nothing_built(dist):
    (path,) = dist.glob("ballast_full-*.tar.gz")
    with tarfile.open(path) as sdist:
        modes = {member.name.partition("/")[2]: member.mode for member in sdist}
    assert modes.keys() - {"PKG-INFO"} == set(source_files())
    assert modes["dev"] & modes["tools/stage.sh"] & 0o100


def source_files():
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [name for name in listing.split("\0") if (ROOT / name).is_file()]


@pytest.mark.slow
def test_the_clients_tests_pass_on_the_oldest_python(new_environment, dist):
    oldest = new_environment()
    oldest.install(*dist.glob("ballast_full-*.whl"), "pytest", "pandas", "polars")
    tests = ROOT / "tests/client/python"
    files = [*tests.glob("test_client_*.py"), *tests.glob("test_sklearn_*.py")]
    variables = environment(PYTHONPATH="", PATH=f"{oldest.bin}:{os.environ['PATH']}")
    run(oldest.bin / "pytest", *files, env=variables, timeout=BUILD_SECONDS)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["git", "sdist"])
def test_pip_builds_the_programs_from_source(new_environment, dist, client, tmp_path_factory, way):
    """Each way compiles both programs from nothing."""
    if way == "git":
        copy = tmp_path_factory.mktemp("repository")
        for name in source_files():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
            run(*git, *command)
        source = f"git+{copy.as_uri()}"
    else:
        (source,) = dist.glob("ballast_full-*.tar.gz")
    built = new_environment()
    built.install(source)
    assert_balances_and_trains(built, client)
