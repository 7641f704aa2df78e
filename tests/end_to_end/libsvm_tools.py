"""Runs LIBSVM's command lines on Ballast and on LIBSVM itself, and reads what they print."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from agreement import DEFAULT_ERROR, assert_same_decisions
from harness import TIMEOUT, program

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"


class Libsvm:
    """The real programs, with the `run` of harness.Ballast."""

    def __init__(self, folder):
        self.folder = folder
        found = shutil.which("svm-train")
        if found is None or Path(found).samefile(program("ballast")):
            pytest.skip("needs LIBSVM's own svm-train on PATH")

    def run(self, *arguments):
        command = [str(argument) for argument in arguments]
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=TIMEOUT, check=False
        )
        assert result.returncode == 0, result.stderr
        return result


def decision_values(ballast, model, data, *flags):
    """Those of a model file of either program, which LIBSVM's own programs never print."""
    lines = ballast.run("predict", model, data, "-o", "-", "--decision-values", *flags).stdout
    return np.loadtxt(lines.splitlines()[1:], delimiter=",", ndmin=2)[:, 1:]


def assert_models_agree(ballast, libsvm, data):
    """For the model files `ours` and `theirs`. Returns what each svm-predict prints.

    The labels are left in ours.out and theirs.out.
    """
    printed, answers = [], []
    for tools, model in ((ballast, "ours"), (libsvm, "theirs")):
        printed.append(tools.run("svm-predict", data, model, f"{model}.out").stdout)
        labels = np.loadtxt(tools.folder / f"{model}.out")
        answers.append((labels, decision_values(ballast, model, data)))
    assert_same_decisions(*answers, DEFAULT_ERROR)
    return printed


def figures(name, text):
    """Each number that follows `name = `."""
    return [float(one) for one in re.findall(rf"(?<![\w#]){re.escape(name)} = ({NUMBER})", text)]


def wording(text):
    """The lines, less their numbers and the solver's marks of progress."""
    lines = (re.sub(NUMBER, "N", line) for line in text.splitlines() if line.strip(".*"))
    return [line for line in lines if "-h" not in line]


def header(path):
    """The words after each key of a model file."""
    lines = path.read_text().partition("\nSV\n")[0].splitlines()
    return {key: values for key, *values in map(str.split, lines)}


def write_rows(path, labels, features, first_index=1):
    """Writes a matrix as LIBSVM text, without its zeros."""
    with path.open("w") as file:
        for label, row in zip(labels, features.tolist(), strict=True):
            cells = (f"{i}:{value!r}" for i, value in enumerate(row, first_index) if value)
            print(label, *cells, file=file)


def write_lines(path, lines):
    """Writes lines that are separated by slashes."""
    path.write_bytes("".join(f"{line}\n" for line in lines.split(" / ") if lines).encode())


def random_problem(seed, kind, rows=160):
    """Labels and features for LIBSVM's type `kind`. The seed also picks classes and sparsity."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, random.integers(3, 9)))
    features *= random.random(features.shape) < random.choice([0.5, 1])
    features[0] = 1
    signal = np.sin(features[:, 0]) + features[:, 1] + 0.3 * random.normal(size=rows)
    if kind >= 3:
        return signal.round(4), features
    if kind == 2:
        return random.choice([1, -1], rows), features
    names = random.permutation([-1, 1, 7, 30])[: 2 + seed % 3]
    return names[np.argsort(np.argsort(signal)) * len(names) // rows], features
