"""A state folder whose journal or stored files are damaged."""

import shutil
from pathlib import Path

import damage
import pytest
from ballast import BallastError
from harness import Daemon
from soak import Caller, csv
from tables import blobs

TABLE = csv(blobs())
FORMAT_1 = Path(__file__).parents[1] / "fixtures/state-1/state"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A state folder after a stop and after a kill, and its jobs' results by their ids."""
    root = tmp_path_factory.mktemp("sound")
    with Daemon(root) as daemon, Caller(daemon.address) as caller:
        (daemon.allowed / "in.csv").write_bytes(TABLE)
        model = caller.submit(input={"inline_data": TABLE}, train={})
        caller.watch(model)
        dataset = caller.upload(TABLE)
        jobs = [
            model,
            caller.submit(input={"inline_data": TABLE}, predict={"model": {"job_id": model}}),
            caller.submit(input={"dataset_id": dataset}, oversample={}),
            caller.submit(input={"uri": str(daemon.allowed / "in.csv")}, oversample={}),
        ]
        results = {job: caller.result(job) for job in jobs}
        shutil.copytree(daemon.state, root / "killed")
    return {"stopped": daemon.state, "killed": root / "killed", "results": results}


def refusal(folder):
    """What a daemon says that will not start there."""
    daemon = Daemon(folder)
    daemon.spawn()
    try:
        assert daemon.process.wait(60) == 1
    finally:
        daemon.process.kill()
    return daemon.log()


@pytest.mark.parametrize(
    ("end", "harm"),
    [("stopped", harm) for harm in damage.OF_JOURNAL]
    + [("killed", harm) for harm in ["emptied", "removed", *damage.OF_LOG]],
)
def test_a_damaged_journal_is_refused_and_recovery_deletes_nothing(tmp_path, folders, end, harm):
    state = shutil.copytree(folders[end], tmp_path / "state")
    files = damage.stored(state)
    (damage.OF_JOURNAL | damage.OF_LOG)[harm](state)
    before = {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}
    for _ in range(2):
        assert "--recover" in refusal(tmp_path)
    assert {path: path.read_bytes() for path in before} == before

    with Daemon(tmp_path, "--recover") as daemon, Caller(daemon.address) as caller:
        assert damage.stored(state) == files
        kept = [job for job in caller.call("ListJobs").jobs if job.HasField("end_time")]
        assert all(caller.result(job.id) == folders["results"][job.id] for job in kept)
        if harm == "cut slightly":  # Which harms one record at most.
            assert len(kept) >= len(folders["results"]) - 1
        new = caller.submit(input={"dataset_id": caller.upload(TABLE)}, oversample={})
        rows = caller.result(new)
    with Daemon(tmp_path) as daemon, Caller(daemon.address) as caller:
        assert caller.result(new) == rows


def test_an_old_copy_of_the_journal_is_refused_and_recovers_its_own_jobs(tmp_path, folders):
    state = shutil.copytree(folders["stopped"], tmp_path / "state")
    with Daemon(tmp_path) as daemon, Caller(daemon.address) as caller:
        caller.upload(b"newer than the copy")
    shutil.copy(folders["stopped"] / damage.JOURNAL, state)
    assert "an old copy" in refusal(tmp_path)
    with Daemon(tmp_path, "--recover") as daemon, Caller(daemon.address) as caller:
        assert {job: caller.result(job) for job in folders["results"]} == folders["results"]
    assert b"newer than the copy" in [path.read_bytes() for path in state.glob("lost/*/*")]


@pytest.mark.parametrize("flags", [[], ["--recover"]])
@pytest.mark.parametrize("lost", [[], ["CHANGES"]])
def test_a_sound_journal_needs_no_recovery(tmp_path, folders, flags, lost):
    state = shutil.copytree(folders["killed"], tmp_path / "state")
    damage.lose(state, *lost)
    (state / "files/0123456789abcdef").write_text("half an upload")
    with Daemon(tmp_path, *flags) as daemon, Caller(daemon.address) as caller:
        assert {job: caller.result(job) for job in folders["results"]} == folders["results"]
    # Only the count of changes shows that the journal has not simply lost that file.
    assert ("0123456789abcdef" in damage.stored(state)) == bool(lost)


@pytest.mark.parametrize("harm", ["emptied", "removed", "cut slightly", "cut by a page", "behind"])
def test_a_damaged_journal_of_format_1_loses_no_file(tmp_path, harm):
    state = shutil.copytree(FORMAT_1, tmp_path / "state")
    if harm == "behind":
        (state / "files/0123456789abcdef").write_text("known only to a lost log")
    else:
        damage.OF_JOURNAL[harm](state)
    files = damage.stored(state)
    assert "--recover" in refusal(tmp_path)
    assert damage.stored(state) == files
    with Daemon(tmp_path, "--recover") as daemon:
        assert "the journal was recovered" in daemon.log()


@pytest.mark.parametrize("harm", damage.OF_FILE)
@pytest.mark.parametrize("restarts", [False, True])
def test_a_damaged_file_fails_only_its_own_reads_until_it_is_restored(
    tmp_path, folders, harm, restarts
):
    state = shutil.copytree(folders["stopped"], tmp_path / "state")
    results, failed = folders["results"], []
    with Daemon(tmp_path) as daemon, Caller(daemon.address) as caller:
        for name, contents in damage.stored(state).items():
            damage.OF_FILE[harm](state / "files" / name)
            if restarts:
                daemon.restart()
            for job, expected in results.items():
                try:
                    assert caller.result(job) == expected
                except BallastError as error:
                    failed.append((job, f"{name} in the daemon's state folder is" in str(error)))
            (state / "files" / name).write_bytes(contents)
            assert {job: caller.result(job) for job in results} == results
    assert sorted(failed) == sorted((job, True) for job in results)


def test_a_job_does_not_run_on_a_damaged_dataset_or_model(tmp_path):
    with Daemon(tmp_path) as daemon, Caller(daemon.address) as caller:
        dataset = caller.upload(TABLE)
        model = caller.upload(caller.result(caller.submit(input={"inline_data": TABLE}, train={})))
        for path in (daemon.state / "files").iterdir():
            damage.OF_FILE["flipped"](path)
        for spec in [
            {"input": {"dataset_id": dataset}, "oversample": {}},
            {"input": {"inline_data": TABLE}, "predict": {"model": {"dataset_id": model}}},
        ]:
            assert "its checksum is wrong" in caller.watch(caller.submit(**spec)).error.message
