"""svm-train and svm-predict beside LIBSVM's own, with models passed both ways."""

import csv
import lzma

import numpy as np
import pytest
from agreement import assert_same_decisions
from libsvm_tools import (
    Libsvm,
    assert_models_agree,
    decision_values,
    figures,
    header,
    random_problem,
    wording,
    write_rows,
)

# How far LIBSVM's own results move between the tolerances 1e-3 and 1e-6.
OBJECTIVE_SHARE = 2.5e-5
RHO_DISTANCE = 0.002
VECTOR_SHARE = 0.014
# How far one model's decision values are from LIBSVM's, since kernel values may be float32.
ROUNDING_ERROR = 1e-4
REFERENCE_CASES = 16


@pytest.fixture
def libsvm(tmp_path):
    return Libsvm(tmp_path)


def predict_alike(remote, libsvm, data, model, *flags, device="cpu"):
    """Both programs read the model, and write and print the same. Returns what they print."""
    ours = remote.run("svm-predict", *flags, data, model, "ours.out", "--device", device).stdout
    theirs = libsvm.run("svm-predict", *flags, data, model, "theirs.out").stdout
    assert wording(ours) == wording(theirs)
    texts = [(remote.folder / name).read_text() for name in ("ours.out", "theirs.out")]
    regression = "Mean squared error" in ours
    if not regression and not flags:
        if texts[0] == texts[1]:
            assert ours == theirs
        else:
            decisions = decision_values(remote, model, data, "--device", device)
            answers = ((text.splitlines(), decisions) for text in texts)
            assert_same_decisions(*answers, ROUNDING_ERROR)
        return ours
    lines = [text.splitlines() for text in texts]
    if not regression:
        assert lines[0].pop(0) == lines[1].pop(0)
    # Kernel values are float32, and probabilities have six digits.
    np.testing.assert_allclose(
        np.loadtxt(lines[0]), np.loadtxt(lines[1]), atol=ROUNDING_ERROR, rtol=1e-5
    )
    for name in ("Accuracy", "Mean squared error", "Squared correlation coefficient"):
        assert figures(name, ours) == pytest.approx(figures(name, theirs), rel=1e-4)
    return ours


def write_problem(folder, seed, kind, kernel):
    labels, features = random_problem(seed, kind, rows=240)
    if kernel == 4:
        values = np.exp(-0.2 * ((features[:, None] - features[None, :160]) ** 2).sum(axis=2))
        features = np.column_stack([np.arange(1, 241), values])
    for name, rows in {"train": slice(160), "test": slice(160, None)}.items():
        write_rows(folder / name, labels[rows], features[rows], first_index=int(kernel != 4))


KERNELS = {0: "", 1: "-d 2 -r 1", 2: "-g 0.3", 3: "-g 0.05 -r -0.5", 4: ""}
TYPES = {0: "-c 2 -w7 3", 1: "-n 0.8", 2: "-n 0.3", 3: "-c 2 -p 0.2", 4: "-c 2 -n 0.4"}
# The solution for one class around the origin is 0 with these, and so has no side.
DEGENERATE = {(2, 0), (2, 3)}


@pytest.mark.parametrize(
    ("kind", "kernel"), [(s, t) for s in TYPES for t in KERNELS if (s, t) not in DEGENERATE]
)
def test_random_problems(remote, libsvm, device, kind, kernel):
    write_problem(remote.folder, 5 * kind + kernel, kind, kernel)
    flags = f"-s {kind} -t {kernel} {TYPES[kind]} {KERNELS[kernel]} -e 1e-6".split()
    ours = remote.run("svm-train", *flags, "train", "ours", "--device", device).stdout
    theirs = libsvm.run("svm-train", *flags, "train", "theirs").stdout

    assert wording(ours) == wording(theirs)
    assert figures("obj", ours) == pytest.approx(figures("obj", theirs), OBJECTIVE_SHARE, 2e-6)
    for name in ("rho", "nu", "C", "epsilon"):
        assert figures(name, ours) == pytest.approx(figures(name, theirs), 1e-3, RHO_DISTANCE)
    for name in ("nSV", "nBSV"):
        assert figures(name, ours) == pytest.approx(figures(name, theirs), abs=2)
    headers = [header(remote.folder / name) for name in ("ours", "theirs")]
    assert list(headers[0]) == list(headers[1])
    for key in ("svm_type", "kernel_type", "nr_class", "label"):
        assert headers[0].get(key) == headers[1].get(key)
    for model in ("ours", "theirs"):
        predict_alike(remote, libsvm, "test", model, device=device)


@pytest.mark.parametrize("kind", TYPES)
def test_probabilities(remote, libsvm, kind):
    write_problem(remote.folder, 1 + kind, kind, 2)
    flags = f"-s {kind} -b 1 {TYPES[kind]}".split()
    remote.run("svm-train", *flags, "train", "ours")
    libsvm.run("svm-train", *flags, "train", "theirs")
    headers = [header(remote.folder / name) for name in ("ours", "theirs")]
    assert {k: len(v) for k, v in headers[0].items()} == {k: len(v) for k, v in headers[1].items()}

    outputs = []
    for model in ("ours", "theirs"):
        assert "disabled in prediction" in predict_alike(remote, libsvm, "test", model)
        printed = predict_alike(remote, libsvm, "test", model, "-b", 1)
        outputs.append(np.loadtxt(remote.folder / "ours.out", skiprows=int(kind < 3)))
    # The folds differ, so the two fits agree only roughly.
    if kind < 3:
        assert np.abs(outputs[0] - outputs[1])[:, 1:].mean() < 0.05
    else:
        assert f"sigma={float(headers[1]['probA'][0]):g}\n" in printed
        assert float(headers[0]["probA"][0]) == pytest.approx(float(headers[1]["probA"][0]), 0.15)


@pytest.mark.parametrize("kind", TYPES)
def test_leaving_one_out_needs_no_shuffle_and_so_agrees(remote, libsvm, kind):
    # Two classes: a tie among more goes by their order, which LIBSVM takes from its shuffle.
    write_rows(remote.folder / "train", *random_problem(3 * kind, kind, rows=40))
    flags = f"-q -s {kind} -e 1e-5 -v 40 train".split()
    ours, theirs = (tools.run("svm-train", *flags).stdout for tools in (remote, libsvm))
    assert wording(ours) == wording(theirs) != []
    for name in ("Accuracy", "Mean squared error", "Squared correlation coefficient"):
        assert figures(name, ours) == pytest.approx(figures(name, theirs), rel=1e-3)
    assert [path.name for path in remote.folder.iterdir()] == ["train"]


def test_a_single_class_is_always_predicted(remote, libsvm):
    (remote.folder / "train").write_text("3 1:1\n3 1:2\n")
    (remote.folder / "test").write_text("3 1:5\n4 1:2\n")
    assert "only one class" in remote.run("svm-train", "train", "ours").stderr
    libsvm.run("svm-train", "train", "theirs")
    assert remote.read("ours") == remote.read("theirs")
    assert "50% (1/2)" in predict_alike(remote, libsvm, "test", "ours")


def reference_files(name, public_data, remote):
    """Puts a data set in the folder as plain text, scaled if only its raw form is there."""
    if name.startswith("svmguide1"):
        remote.run("svm-scale", "-s", "ranges", public_data("libsvm/svmguide1"))
        raw = public_data("libsvm/" + name.removesuffix(".scale"))
        data = remote.run("svm-scale", "-r", "ranges", raw, text=False).stdout
    elif name == "letter.scale":
        data = lzma.decompress(public_data(f"libsvm/{name}.xz").read_bytes())
    else:
        data = public_data(f"libsvm/{name}").read_bytes()
    (remote.folder / name).write_bytes(data)
    return name


@pytest.mark.parametrize(
    "index",
    [*range(REFERENCE_CASES - 1), pytest.param(REFERENCE_CASES - 1, marks=pytest.mark.slow)],
)
def test_reference_results(remote, libsvm, public_data, index):
    with public_data("../libsvm_reference.tsv").open() as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    assert len(cases) == REFERENCE_CASES
    case = cases[index]
    flags = case["flags"].split()
    train = reference_files(case["file"], public_data, remote)
    test = train
    if case["predicted_on"] != "training file":
        test = reference_files(case["predicted_on"], public_data, remote)

    printed = remote.run("svm-train", *flags, "-e", 1e-6, train, "ours").stdout
    model = header(remote.folder / "ours")
    objective = sum(figures("obj", printed))
    assert objective == pytest.approx(float(case["objective_e1e-6"]), rel=OBJECTIVE_SHARE)
    assert float(model["rho"][0]) == pytest.approx(float(case["rho_first_e1e-6"]), abs=RHO_DISTANCE)
    assert int(model["total_sv"][0]) == pytest.approx(int(case["total_sv_e1e-6"]), VECTOR_SHARE)
    assert model.get("label", ["-"]) == case["label_order"].split()

    probability = ["-b", 1] if "-b" in flags else []
    libsvm.run("svm-train", *flags, train, "theirs")
    expected = case["predict_line"].split("; ")
    assert (
        libsvm.run("svm-predict", *probability, test, "theirs", "out").stdout.splitlines()
        == expected
    )
    predict_alike(remote, libsvm, test, "theirs", *probability)
    ours = predict_alike(remote, libsvm, test, "ours", *probability)
    if "Accuracy" in ours and not probability:
        assert_models_agree(remote, libsvm, test)
        return
    for name in ("Accuracy", "Mean squared error", "Squared correlation coefficient"):
        wanted = figures(name, case["predict_line"])
        # Probabilities come from other folds than LIBSVM's.
        assert figures(name, ours) == pytest.approx(wanted, rel=0.01 if probability else 1e-3)
