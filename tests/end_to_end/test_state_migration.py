"""A state folder of format 1 opens whole, and gives what the release that wrote it gave."""

import hashlib
import json
import resource
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from ballast import _wire
from harness import TIMEOUT, Ballast, Daemon, environment, program
from tables import blobs

FIXTURE = Path(__file__).parents[1] / "fixtures" / "state-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())
# A model that is trained today is written in today's format.
REGRESSIONS = ["queued regression", "queued tune"]
RETRAINED = [*REGRESSIONS, "queued folds"]
# Support vectors depend on the width of the CPU's vectors. The fixture was made with AVX-512, and
# this is what the same release gives for its job with AVX2.
WITH_AVX2 = {"large svm": "120637680880d835dceb969a30b3cc043cfb448d0ae7652f663d67d2ddb7bf69"}
YEAR_9000 = 221_845_392_000


def query(state, sql):
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        return journal.execute(sql).fetchall()


def copy_fixture(folder):
    """Returns a copy in which no finished job has expired."""
    state = Path(shutil.copytree(FIXTURE / "state", folder / "state"))
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal, journal:
        for row, description in journal.execute("SELECT rowid, description FROM jobs").fetchall():
            job = _wire.new("Job").FromString(description)
            if job.HasField("expire_time"):
                job.expire_time.seconds = YEAR_9000
            update = "UPDATE jobs SET description = ? WHERE rowid = ?"
            journal.execute(update, (job.SerializeToString(), row))
    return state


def edit_job(state, job_id, edit):
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal, journal:
        where = "WHERE CAST(id AS TEXT) = ?"
        (stored,) = journal.execute(f"SELECT description FROM jobs {where}", [job_id])
        job = _wire.new("Job").FromString(stored[0])
        edit(job)
        update = f"UPDATE jobs SET description = ? {where}"
        journal.execute(update, (job.SerializeToString(), job_id))


def replace_queued_input(state, data):
    queued = EXPECTED["queued spellings"]["id"]
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal, journal:
        where = "WHERE CAST(id AS TEXT) = ?"
        (stored,) = journal.execute(f"SELECT spec FROM specs {where}", [queued])
        spec = _wire.new("JobSpec").FromString(stored[0])
        spec.input.inline_data = data
        journal.execute(f"UPDATE specs SET spec = ? {where}", (spec.SerializeToString(), queued))


def stored_inputs(state):
    specs = query(state, "SELECT CAST(id AS TEXT), spec FROM specs")
    return {name: _wire.new("JobSpec").FromString(spec).input for name, spec in specs}


def fetch(client, name):
    job = EXPECTED[name]
    client.run("jobs", "watch", job["id"])
    client.run("jobs", "fetch", job["id"], "-o", job["file"])
    return job["file"]


def is_unchanged(client, name):
    found = hashlib.sha256(client.read(fetch(client, name))).hexdigest()
    return found in (EXPECTED[name]["sha256"], WITH_AVX2.get(name))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    copy_fixture(folder)
    with Daemon(folder) as daemon:
        yield Ballast(folder, folder, daemon.address)


def test_every_job_is_there(client):
    listed = {job["id"] for job in client.json("jobs", "list")["jobs"]}
    assert listed == {job["id"] for job in EXPECTED.values()}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in RETRAINED])
def test_a_job_gives_the_same_bytes(client, name):
    assert is_unchanged(client, name)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_queued_regression_keeps_the_old_numbers(client, name):
    spec = client.json("jobs", "watch", EXPECTED[name]["id"])["spec"]
    options = spec["train"] if "train" in spec else spec["tune"]["train"]
    assert (options["epsilon"], options["tolerance"]) == (0.1, 0.001)
    client.run("jobs", "fetch", EXPECTED[name]["id"], "-o", "model.ballast")
    client.run("predict", "model.ballast", FIXTURE / "prices.csv", "-o", "estimates.csv")
    estimates = [float(line) for line in client.read("estimates.csv").split()[1:]]
    assert estimates == pytest.approx(EXPECTED[name]["estimates"], abs=0.01)


def test_a_queued_search_does_not_gain_the_remedies_of_today(tmp_path):
    state, queued = copy_fixture(tmp_path), EXPECTED["queued tune"]["id"]
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal, journal:
        where = "WHERE CAST(id AS TEXT) = ?"
        (stored,) = journal.execute(f"SELECT spec FROM specs {where}", [queued])
        spec = _wire.new("JobSpec").FromString(stored[0])
        spec.tune.train.ClearField("type")
        spec.input.inline_data = blobs(40, 20).to_csv(index=False).encode()
        journal.execute(f"UPDATE specs SET spec = ? {where}", (spec.SerializeToString(), queued))
    with Daemon(tmp_path) as daemon:
        job = Ballast(tmp_path, tmp_path, daemon.address).json("jobs", "watch", queued)
    remedies = {candidate["remedy"] for candidate in job["tune"]["candidates"]}
    assert remedies == {"none", "weights", "random", "smote"}


def test_queued_folds_still_take_synthetic_rows(client):
    job = client.json("jobs", "watch", EXPECTED["queued folds"]["id"])
    assert (job["state"], job["spec"]["train"]["allow_synthetic"]) == ("SUCCEEDED", True)


def test_a_job_shows_the_options_that_it_now_has(client):
    options = client.json("jobs", "show", EXPECTED["defaults"]["id"])["spec"]["oversample"]
    assert (options["scaling"], options["values"], options["ties"]) == (
        "SCALING_NONE",
        "ANY",
        "FIRST",
    )


def test_a_migration_that_stops_at_any_write_leaves_format_1(tmp_path):
    """The limit on a file's size ends the daemon, or fails its write, one page later each time."""
    state = copy_fixture(tmp_path)
    contents = "SELECT spec FROM specs UNION ALL SELECT description FROM jobs"
    before = query(state, contents)
    # With an address that is taken, a daemon opens its journal, and exits before it runs a job.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        http = f"127.0.0.1:{taken.getsockname()[1]}"
        command = [program("ballastd"), "--state-dir", state, "--http", http]
        command += ["--listen", "127.0.0.1:0"]
        for pages in range(1, 100):
            limit = (resource.RLIMIT_FSIZE, (4096 * pages,) * 2)
            subprocess.run(
                command,
                env=environment(),
                preexec_fn=lambda limit=limit: resource.setrlimit(*limit),
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
            if query(state, "PRAGMA user_version") == [(2,)]:
                break
            assert query(state, contents) == before
    assert 2 < pages < 99
    for _ in range(2):
        with Daemon(tmp_path) as daemon:
            assert is_unchanged(Ballast(tmp_path, tmp_path, daemon.address), "roles")


def test_a_job_that_was_warned_of_a_quoted_cell_has_its_quote_stated(tmp_path):
    state, warned = copy_fixture(tmp_path), EXPECTED["defaults"]["id"]
    warning = "in.csv: line 3: a quoted cell takes in lines that look like rows"
    edit_job(state, warned, lambda job: job.warnings.append(warning))
    with Daemon(tmp_path) as daemon:
        assert is_unchanged(Ballast(tmp_path, tmp_path, daemon.address), "defaults")
    quotes = {name: one.quote for name, one in stored_inputs(state).items() if one.quote}
    assert quotes == {warned: '"'}


def test_a_job_that_took_its_header_for_a_row_still_does(tmp_path):
    def misread(job):
        for position, column in enumerate(job.oversample.columns):
            column.name = f"column_{position + 1}"
        job.oversample.classes.add(label="Class", rows_in=1)

    state, job_id = copy_fixture(tmp_path), EXPECTED["defaults"]["id"]
    edit_job(state, job_id, misread)
    with Daemon(tmp_path):
        pass
    inputs = stored_inputs(state)
    assert [name for name, one in inputs.items() if one.HasField("header") and not one.header] == [
        job_id
    ]


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("windows-1252", "5 €"), ("utf-16-le", "é"), ("utf-16-be", "é"), ("cp1251", "Ѓа")],
)
def test_a_job_whose_encoding_was_guessed_is_read_as_it_was(tmp_path, encoding, label):
    """Format 1 took the last for Windows-1252, and so passed its bytes through."""
    text = "x,y\n" + "".join(f"{i}.5,{label if i < 10 else 'no'}\n" for i in range(30))
    replace_queued_input(copy_fixture(tmp_path), text.encode(encoding))
    # The second daemon makes the rows of the finished job again.
    for _ in range(2):
        with Daemon(tmp_path) as daemon:
            client = Ballast(tmp_path, tmp_path, daemon.address)
            rows = client.read(fetch(client, "queued spellings")).decode(encoding)
        assert rows.startswith(text)
        assert [line.split(",")[1] for line in rows.removeprefix(text).splitlines()] == [label] * 10


def test_a_job_on_a_table_of_r_still_leaves_new_rows_unnamed(tmp_path):
    lines = [f'"{i + 1}" {i}.5 "{"yes" if i < 10 else "no"}"\n' for i in range(30)]
    text = '"x" "y"\n' + "".join(lines)
    replace_queued_input(copy_fixture(tmp_path), text.encode())
    # The second daemon makes the rows of the finished job again.
    for _ in range(2):
        with Daemon(tmp_path) as daemon:
            client = Ballast(tmp_path, tmp_path, daemon.address)
            rows = client.read(fetch(client, "queued spellings")).decode()
        assert [line.split()[0] for line in rows.removeprefix(text).splitlines()] == ["NA"] * 10
