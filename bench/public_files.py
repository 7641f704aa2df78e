"""Jobs on public files just as they are downloaded, with no conversion beforehand."""

import shutil
from functools import partial

from bench import public_data
from bench.common import Settings, Table, run_json, timed
from bench.oversample import daemon
from bench.train import median_job


def train_news20(settings: Settings, table: Table) -> None:
    """Trains an RBF classifier on sparse rows, in a warm daemon."""
    rows = settings.scratch / "news20.bz2"
    shutil.copyfile(public_data.find(settings.data, "libsvm/news20.bz2"), rows)
    command = ["train", rows.as_uri(), "-o", (settings.scratch / "model").as_uri()]
    command += ["--scale=none", "--cost=4", "--gamma=0.002"]
    with daemon(settings) as (address, _):
        seconds, whole, _ = median_job(settings, "solve", *command, f"--server={address}")
    table.add("news20", seconds, whole)


def tune_census(settings: Settings, table: Table) -> None:
    """Runs the default search once, in a private daemon."""
    command = ["tune", public_data.find(settings.data, public_data.CENSUS), "--json"]
    command += ["-o", settings.scratch / "model", "--device", settings.device]
    whole, job = timed(partial(run_json, "ballast", *command))
    table.add("census", float(job["phase_seconds"]["solve"]), whole)


JOBS = {"news20": train_news20, "census": tune_census}


def run(settings: Settings) -> None:
    table = Table("Public files", "Job", "Solving", "Whole command")
    for name in settings.names or ["news20"]:
        if name not in JOBS:
            raise SystemExit(f"{name} is not a job. Choose one of {', '.join(JOBS)}.")
        JOBS[name](settings, table)
