"""The daemon under a mixed load, with kills, damage, cancels and lost connections."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import damage
import pytest
from ballast import BallastError
from harness import Daemon, wait_until
from soak import Caller, mixed_cases, pick

slow = pytest.mark.slow


def start_on_a_damaged_journal(daemon, harm):
    """Returns whether it refused, in which case the journal is put back as an operator would."""
    files = damage.stored(daemon.state)
    journal = {path: path.read_bytes() for path in daemon.state.glob("journal.sqlite*")}
    harm(daemon.state)
    daemon.spawn()
    wait_until(
        lambda: daemon.process.poll() is not None or daemon.status("/readyz") == 200, "the outcome"
    )
    if daemon.process.poll() is None:  # The log held the same pages, or only its unused end went.
        return False
    assert daemon.process.returncode == 1
    assert damage.stored(daemon.state) == files
    for path, contents in journal.items():
        path.write_bytes(contents)
    daemon.spawn()
    return True


def start_on_a_damaged_file(daemon, harm, path, read_all):
    """Exactly one of the results that `read_all` reads must fail, until the file is put back."""
    contents = path.read_bytes()
    harm(path)
    daemon.spawn()
    assert read_all() == 1
    path.write_bytes(contents)
    assert read_all() == 0


def listed_jobs(caller):
    page = caller.call("ListJobs")
    yield from page.jobs
    while page.next_page_token:
        page = caller.call("ListJobs", page_token=page.next_page_token)
        yield from page.jobs


@pytest.mark.parametrize("kills", [6, pytest.param(200, marks=slow)])
def test_kills_lose_no_job_and_change_no_result(tmp_path, kills):
    done = threading.Event()

    def work(seed):
        """Leaves some results unread, and some read, for the very end."""
        dice, left, count = random.Random(seed), [], 0
        with Caller(daemon.address) as caller:
            while not done.is_set():
                batch = [pick(cases, dice) for _ in range(3)]
                for case, job in [(case, case.submit(caller, daemon.allowed)) for case in batch]:
                    count += 1
                    if dice.random() < 0.9:
                        assert caller.result(job) == case.expected, case.options
                        if dice.random() < 0.8:
                            caller.delete("DeleteJob", job)
                            continue
                    left.append((case, job))
        return count, left

    def read_early_results():
        """Returns how many are damaged."""
        failures = 0
        for case, job in early:
            try:
                assert caller.result(job) == case.expected, case.options
            except BallastError as error:
                if "is damaged" not in str(error):
                    raise
                failures += 1
        return failures

    with Daemon(tmp_path) as daemon, Caller(daemon.address) as caller, ThreadPoolExecutor() as pool:
        cases = mixed_cases(caller, daemon.allowed)
        # Only these jobs' files are damaged, since the workers accept no failure.
        early = [(case, case.submit(caller, daemon.allowed)) for case in cases if case.weight == 10]
        assert read_early_results() == 0
        early_files = sorted((daemon.state / "files").iterdir())
        harms = [harm for name, harm in damage.OF_JOURNAL.items() if "all beside" not in name]
        harms += damage.OF_LOG.values()
        refusals = 0
        workers = [pool.submit(work, seed) for seed in range(4)]
        dice = random.Random(kills)
        try:
            for kill in range(kills):
                # One in five comes while it starts and recovers.
                if kill % 5 == 4:
                    time.sleep(dice.uniform(0, 0.15))
                else:
                    daemon.wait_until_ready()
                    time.sleep(dice.uniform(0, 1.5))
                daemon.end()
                if kill % 5 == 0:
                    refusals += start_on_a_damaged_journal(daemon, harms[kill // 5 % len(harms)])
                elif kill % 5 == 2:
                    harm, path = dice.choice([*damage.OF_FILE.values()]), dice.choice(early_files)
                    start_on_a_damaged_file(daemon, harm, path, read_early_results)
                else:
                    daemon.spawn()
        finally:
            done.set()
        counts, lefts = zip(*(worker.result() for worker in workers), strict=True)
        left = early + [one for some in lefts for one in some]

        daemon.restart()
        assert {job.id for job in listed_jobs(caller)} == {job for _, job in left}
        for case, job in left:
            assert caller.result(job) == case.expected, case.options
            assert not any("went down" in text for text in caller.watch(job).warnings)
            caller.delete("DeleteJob", job)
        for dataset in caller.call("ListDatasets").datasets:  # Made by a call that was repeated.
            assert dataset.parts == 0
        assert not list((daemon.state / "files").iterdir())

    interrupted = daemon.log().count("job was interrupted")
    print(f"{kills} kills, {sum(counts)} jobs, {interrupted} interrupted, {len(left)} read last")
    print(f"{refusals} of {len(range(0, kills, 5))} damaged journals were refused")
    assert refusals > 0
    assert not (daemon.state / "lost").exists()
    if kills >= 50:  # A few may all fall between jobs.
        assert interrupted >= 5


@pytest.mark.parametrize(("clients", "jobs"), [(16, 240), pytest.param(64, 5000, marks=slow)])
def test_many_clients_get_right_results_and_leave_nothing_behind(tmp_path, clients, jobs):
    rounds = 5
    is_long = jobs >= 5000  # Fewer do not bring the allocators to their steady state.

    def work(seed, count):
        dice = random.Random(seed)
        with Caller(daemon.address, tokens[seed % len(tokens)]) as caller:
            for _ in range(count):
                case, mishap = pick(cases, dice), dice.random()
                job = case.submit(caller, daemon.allowed)
                if mishap < 0.1:
                    time.sleep(dice.uniform(0, 0.02))
                    caller.call("CancelJob", id=job)
                elif mishap < 0.15:
                    caller.delete("DeleteJob", job)
                    continue
                elif mishap < 0.2:
                    caller.abandon_upload(case.parts[0])
                elif mishap < 0.3:
                    info = caller.watch(job)
                    unfinished = iter([b""]) if case.route == "output" else caller.chunks(info)
                    assert case.expected.startswith(next(unfinished))
                    caller.disconnect()
                if mishap >= 0.1 or caller.watch(job).error.code != 1:  # CANCELLED
                    assert caller.result(job) == case.expected, case.options
                caller.delete("DeleteJob", job)

    def is_at_rest():
        figures = daemon.metrics()
        names = ["running_jobs", "open_streams", "host_reserved_bytes", "disk_used_bytes"]
        return not any(figures[f"ballast_{name}"] for name in names)

    tokens = [f"token-of-caller-{number}" for number in range(4)]
    (tmp_path / "tokens").write_text("".join(f"{token[-8:]} {token}\n" for token in tokens))
    flags = ["--token-file", tmp_path / "tokens", "--max-queued-jobs", str(clients // 2)]
    with Daemon(tmp_path, *flags) as daemon, ThreadPoolExecutor(clients) as pool:
        with Caller(daemon.address, tokens[0]) as caller:
            cases = mixed_cases(caller, daemon.allowed)
        descriptors, memory = daemon.descriptors(), []
        shares = [len(range(client, jobs // rounds, clients)) for client in range(clients)]
        for turn in range(rounds):
            list(pool.map(work, range(turn * clients, (turn + 1) * clients), shares))
            wait_until(is_at_rest, "the daemon to hold nothing")
            wait_until(lambda: daemon.descriptors() <= descriptors, "descriptors to be closed")
            if is_long:
                time.sleep(3)  # An idle daemon hands back its free memory.
            memory.append(daemon.memory_mib("RssAnon"))
        assert not list((daemon.state / "files").iterdir())
        print(f"{descriptors} descriptors; MiB after each {jobs // rounds} jobs: {memory}")
    # A sanitizer's finding changes the exit status.
    assert daemon.process.returncode == 0, daemon.log()[-20_000:]
    if is_long:
        assert memory[-1] <= 1.1 * max(memory[:2])
