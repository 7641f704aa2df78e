"""The JVM client under spark-submit, from Scala and from Java, beside the Python client."""

import json
import os
import re
import runpy
import signal
import subprocess
import sys
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
if not (ROOT / "client/jvm").exists():
    pytest.skip("needs the source tree", allow_module_level=True)
sys.path += [str(ROOT), str(ROOT / "tests/end_to_end"), str(ROOT / "tests/client/python")]

import ballast.spark  # noqa: E402
import jvm_cases  # noqa: E402
import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
from harness import Daemon, environment  # noqa: E402

from tools.spark_submit import LOOPBACK, SHORT_RUN, Spark  # noqa: E402

FORMAT_1 = ROOT / "tests/fixtures/spark-1"
SETTINGS = {
    "spark.driver.extraJavaOptions": " ".join(SHORT_RUN),
    "spark.executor.extraJavaOptions": " ".join(SHORT_RUN),
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.showConsoleProgress": "false",
}
TIMEOUT = 1200  # Seconds. Only a hang takes this long.


def slow(line):
    return pytest.param(line, marks=pytest.mark.slow)


def execute(spark, command, folder, **variables):
    """Runs a command, and leaves none of its processes behind. Returns what it printed."""
    variables = environment(**spark.environment(folder), **variables)
    with (folder / "spark.log").open("w") as log:
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        with subprocess.Popen(command, cwd=folder, env=variables, **options) as process:
            try:
                process.wait(TIMEOUT)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    printed = (folder / "spark.log").read_text()
    assert process.returncode == 0, printed[-20_000:]
    return printed


@pytest.fixture(scope="module")
def both_sides(tmp_path_factory):
    """Gives a function that runs Python's and Scala's sides on one Spark, once."""
    runs = {}

    def run(line):
        spark, folder = Spark.of(line), tmp_path_factory.mktemp("sides")
        jvm_cases.write_tables(folder / "in")
        program = spark.compile(HERE / "ScalaSide.scala", folder)
        with ExitStack() as stack:
            servers = jvm_cases.start_servers(folder, stack, goes_silent=line == "3.5")
            cases = jvm_cases.cases(folder, servers)
            plan = {"cases": cases, "settings": LOOPBACK | SETTINGS}
            plan |= {"server": servers.main.address, "fixtures": str(FORMAT_1)}
            (folder / "cases.json").write_text(json.dumps(plan))
            submit = spark.submit_command(program, [folder], SETTINGS)
            command = [spark.python, HERE / "python_side.py", folder, *submit]
            log = execute(spark, command, folder, BALLAST_TOKEN_FILE=folder / "token")
            with ballast.connect(servers.second.address) as client:
                jobs = client.jobs()
            killed = [one.process.poll() for one in (servers.doomed, servers.finisher)]
        return SimpleNamespace(
            **vars(servers), folder=folder, cases=cases, log=log, jobs=jobs, killed=killed
        )

    def once(line):
        if line not in runs:
            runs[line] = None
            runs[line] = run(line)
        return runs[line] or pytest.fail("the run failed in an earlier test")

    return once


@pytest.fixture(params=["4", slow("3.5")])
def sides(request, both_sides):
    return both_sides(request.param)


def outcome(sides, name):
    return json.loads((sides.folder / "jvm" / f"{name}.json").read_text())


def value(sides, name):
    found = outcome(sides, name)
    assert "error" not in found, found["error"]
    return found["value"]


def rows(folder):
    return pa.concat_tables(map(pq.read_table, sorted(folder.glob("part-*.parquet"))))


def assert_same_rows(found, expected):
    assert found.schema == expected.schema
    assert len(found) == len(expected) > 0
    for name in found.column_names:
        # Text compares NaN as equal, and tells the zeros apart.
        same = found[name].equals(expected[name])
        assert same or repr(found[name].to_pylist()) == repr(expected[name].to_pylist()), name


def assert_same_scores(found, expected):
    scores = {"prediction", "guess", "rawPrediction", "probability"} & {*expected.column_names}
    assert found.column_names == expected.column_names
    assert scores
    assert_same_rows(found.drop_columns(list(scores)), expected.drop_columns(list(scores)))
    for name in scores:
        both = [table[name].to_pylist() for table in (found, expected)]
        if isinstance(both[1][0], dict):
            both = [[vector["values"] for vector in column] for column in both]
        np.testing.assert_allclose(*both, rtol=1e-9, atol=1e-9, err_msg=name)
        assert len(np.unique(both[1])) > 1


def assert_matches_python(sides, name, compare):
    value(sides, name)
    compare(rows(sides.folder / "jvm" / name), rows(sides.folder / "python" / name))


def test_the_generated_params_are_current():
    generator = runpy.run_path(str(ROOT / "tools/generate_jvm_params.py"))
    assert generator["OUTPUT"].read_text() == generator["source"](), "run ./dev generate"


@pytest.mark.parametrize("line", ["4", "3.5"])
def test_a_jar_cannot_clash_with_other_libraries_and_suits_java_8(line):
    with zipfile.ZipFile(Spark.of(line).jar) as jar:
        classes = [name for name in jar.namelist() if name.endswith(".class")]
        assert {name.split("/")[0] for name in classes} == {"ballast"}
        assert max(int.from_bytes(jar.read(name)[6:8]) for name in classes) == 52


def test_the_stages_have_pythons_params(sides):
    for name, params in value(sides, "names").items():
        expected = {param.name for param in getattr(ballast.spark, name)().params}
        assert set(params) - {"stages"} == expected


@pytest.mark.parametrize(
    "name",
    [
        "mixed",
        "vectors",
        "cleaned",
        "balanced",
        "groups",
        "private",
        "smogn",
        "labels",
        "thinned",
        "thinned-large",
        "thinned-events",
        "nearmiss",
    ],
)
def test_the_rows_are_pythons(sides, name):
    assert_matches_python(sides, name, assert_same_rows)


@pytest.mark.parametrize(
    "name", ["binary", "classes", "sparse", "linear", "sigmoid", "regression", "on-daemon"]
)
def test_the_scores_are_pythons(sides, name):
    assert_matches_python(sides, name, assert_same_scores)


def test_tasks_that_fail_after_uploading_add_no_rows(sides):
    assert value(sides, "retried") >= 4  # Two partitions have rows, to count and then to send.
    assert_same_rows(rows(sides.folder / "jvm/retried"), rows(sides.folder / "python/new-rows"))


def test_failed_tasks_and_other_partitions_leave_the_same_rows_kept(sides):
    assert value(sides, "retried-thinning") >= 6  # Three partitions, to count and then to choose.
    expected = rows(sides.folder / "python/thinned")
    assert_same_rows(rows(sides.folder / "jvm/retried-thinning"), expected)
    assert len(expected) == 40 + 50 + 50


def test_a_pipeline_that_undersamples_loads_in_the_other_language(sides):
    assert_matches_python(sides, "thinning", assert_same_scores)
    python = sides.folder / "python"
    assert_same_scores(rows(python / "jvm-thinning"), rows(python / "thinning"))


def test_a_model_for_several_labels_is_refused(sides):
    message = (sides.folder / "python/format-3.txt").read_text()
    assert "several labels" in message
    assert outcome(sides, "format-3")["error"] == f"InvalidInputException: {message}"


def test_the_input_is_computed_once(sides):
    values = value(sides, "computed-once")
    assert len(values) == 35
    assert set(values[5:]) <= set(values[:5])


def test_broken_transfers_resume(sides):
    assert_matches_python(sides, "large", assert_same_rows)
    assert sides.cutting.cuts == 3
    assert "leaked" not in sides.log


def test_uploads_pass_a_default_nginx(sides):
    assert_matches_python(sides, "proxy", assert_same_rows)
    assert "too large" in (sides.folder / "error.log").read_text()


def test_three_daemons_of_which_one_is_killed_give_the_rows_of_one(sides):
    for name in ("shares", "shares-late"):  # During its upload, and once its job is done.
        assert_matches_python(sides, name, assert_same_rows)
    assert sides.killed == [-signal.SIGKILL] * 2
    assert any(job.spec.oversample.share.count == 3 for job in sides.jobs)


def test_tokens_and_tls(sides):
    for name in ("token", "mutual-rsa", "mutual-ec"):
        assert_matches_python(sides, name, assert_same_rows)
    assert sides.direct.connections >= 4  # The driver and an executor, with each certificate.
    assert jvm_cases.TOKEN not in sides.log


def test_errors_say_what_is_wrong(sides):
    expected = {name: case["error"] for name, case in sides.cases.items() if "error" in case}
    expected["validator-inside"] = "InvalidInputException: a CrossValidator inside Oversampled"
    found = {name: outcome(sides, name).get("error", "") for name in expected}
    assert {name: text for name, text in found.items() if not re.match(expected[name], text)} == {}


def test_a_pipeline_saved_in_one_language_loads_in_the_other(sides):
    saved, returned = (
        json.loads((sides.folder / "python" / name).read_text())
        for name in ("params.json", "jvm-params.json")
    )
    assert saved[1]["params"].pop("seed") == 2**64 - 1
    for loaded in (value(sides, "persistence"), returned):
        assert loaded[1]["params"].pop("seed") == -1
        assert loaded == saved
    on_the_jvm = ["jvm/python-pipeline", "jvm/python-model", "jvm/jvm-model"]
    for name in [*on_the_jvm, "python/jvm-pipeline", "python/jvm-model"]:
        assert_same_scores(rows(sides.folder / name), rows(sides.folder / "python/pipeline"))


def test_what_the_released_python_client_saved_still_loads(sides):
    found = value(sides, "format-1")
    old = {"scaling": "none", "values": "any", "ties": "first", "allowEmptyClass": True}
    assert found["oversampler"]["params"].items() >= (old | {"k": 3}).items()
    assert found["oversampled"]["params"].items() >= (old | {"ratio": 0.5}).items()
    assert found["svr"]["params"].items() >= {"c": 1, "epsilon": 0.1, "tol": 0.001}.items()
    assert found["svc"]["params"].items() >= {"c": 3, "allowSynthetic": True}.items()
    expected = pq.read_table(FORMAT_1 / "scored.parquet")
    assert_same_scores(rows(sides.folder / "jvm/format-1"), expected)
    assert found["prediction"] == expected["prediction"][0].as_py()


def test_a_validator_tunes_and_saves_an_oversampled_estimator(sides):
    assert value(sides, "validator") == {"trained": 300, "regParam": 0.25, "scored": 240}


@pytest.mark.parametrize("line", [slow("4"), "3.5"])
def test_java(both_sides, line, tmp_path):
    spark, python = Spark.of(line), both_sides("4").folder
    program, out = spark.compile(HERE / "JavaSide.java", tmp_path), tmp_path / "out"
    with Daemon(tmp_path) as daemon:
        command = spark.submit_command(program, [python, out, daemon.address], SETTINGS)
        execute(spark, command, out.parent)
    for name in ("mixed", "thinned"):
        assert_same_rows(rows(out / name), rows(python / "python" / name))
    assert_same_scores(rows(out / "regression"), rows(python / "python/regression"))
    for name in ("pipeline", "loaded"):
        assert_same_scores(rows(out / name), rows(python / "python/pipeline"))
    assert re.search(r"\bk\b", (out / "error").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("line", ["4", "3.5"])
def test_the_guide(line, tmp_path):
    page = (ROOT / "docs/guide/jvm.md").read_text()
    code = "\n".join(re.findall(r"```scala\n(.*?)```", page, re.S))
    assert "assert(" in code
    spark, source = Spark.of(line), tmp_path / "Guide.scala"
    with Daemon(tmp_path) as daemon:
        code = code.replace("gpu-1:50051", daemon.address)
        source.write_text(f"object Guide {{ def main(a: Array[String]): Unit = {{\n{code}\n}} }}")
        execute(
            spark, spark.submit_command(spark.compile(source, tmp_path), [], SETTINGS), tmp_path
        )
    assert (tmp_path / "tuned/bestModel").is_dir()
