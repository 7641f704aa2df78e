"""Training with `--max-vectors` in a warm daemon, with the AUC on held-out rows."""

from bench import generators, svm_tasks
from bench.common import Settings, Table, run_json
from bench.oversample import daemon
from bench.train import median_job, write_rows

DEFAULT_NAMES = ["20000:256"]
HELD_OUT_ROWS = 200_000
HELD_OUT_SEED = 99


def run(settings: Settings) -> None:
    table = Table("A limit on the vectors", "Rows", "Vectors", "Seconds", "Whole command", "AUC")
    held_out = write_rows(
        settings.scratch / "held_out.arrow", *generators.rugged(HELD_OUT_ROWS, seed=HELD_OUT_SEED)
    )
    model = (settings.scratch / "model").as_uri()
    with daemon(settings) as (address, _):
        server = f"--server={address}"
        for name in settings.names or DEFAULT_NAMES:
            rows, _, vectors = name.partition(":")
            x, y, c, gamma = svm_tasks.load(settings.data, f"rugged-{rows}")
            command = ["train", write_rows(settings.scratch / "rows.arrow", x, y), "-o", model]
            command += [server, "--scale=none", f"--cost={c!r}", f"--gamma={gamma!r}"]
            seconds, whole, job = median_job(settings, "solve", *command, "--max-vectors", vectors)
            scored = run_json(
                "ballast",
                "evaluate",
                model,
                held_out,
                server,
                "--json",
                "--device",
                settings.device,
            )
            area = scored["evaluate"]["metrics"]["roc_auc"]
            table.add(f"{len(x):,}", job["train"]["support_vectors"], seconds, whole, f"{area:.4f}")
