"""The command line of `./dev bench`."""

import argparse
import importlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.common import Settings
from bench.public_data import MissingDataError

SUITES = {
    "parse": "reading text; names are floats.csv, mixed.csv, floats.svm and counts.svm",
    "limits": "reading near the limits; names are line, columns, classes and so on",
    "search": "neighbour search; names are SHAPE or SHAPE:FLAVOUR, such as HIGGS_IR_4:raw,"
    " or embeddings:ROWS:COLUMNS",
    "train": "SVM training; names are tasks, such as adult, or rugged-ROWS",
    "linear": "the linear kernel; names are TASK[:C], where a task may also be documents-ROWS",
    "max_vectors": "training with --max-vectors; names are ROWS:VECTORS",
    "public_files": "jobs on files as they are; names are news20 (train) and census (tune)",
    "race": "default tuning, beside an exhaustive search; names are TABLE or TABLE:ROWS",
    "tune": "a grid search, beside its fits one by one; names are TASK or TASK:ROWS",
    "explain": "importances and contributions; names are adult, adult-raw and telco, each with an"
    " optional :ROWS",
    "quality": "held-out scores of default tuning; names are telco, bank, mammography and census,"
    " each with an optional :ROWS",
    "oversample": "whole jobs, file to file; names are SHAPE[:FORMAT[:METHOD[:RATIO[:SCALE]]]],"
    " where a shape may also be embeddings, lists or clusters",
    "undersample": "whole jobs, file to file; names are as for oversample, with the methods random,"
    " nearmiss, nearmiss2, nearmiss3, tomek and enn",
    "spark": "SMOTE through Spark; names are SHAPE or SHAPE:vector",
    "jvm": "SMOTE through Spark's JVM client; names are SHAPE or SHAPE:vector",
    "daemon": "the daemon's own costs; names are round-trip, cancel, stream and refuse",
}
# For a suite whose own default takes minutes.
SMALL_CASES = {"quality": ["bank:1000"], "explain": ["telco:500"]}


def run_suite(suite: str, settings: Settings) -> None:
    importlib.import_module(f"bench.{suite}").run(settings)


def run_small_cases(settings: Settings) -> None:
    """Runs a small case of every suite whose data is at hand."""
    for suite in SUITES:
        try:
            run_suite(suite, replace(settings, names=SMALL_CASES.get(suite, [])))
        except MissingDataError as error:
            print(f"\nSkipped {suite}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        epilog="\n".join(f"{name}: {text}" for name, text in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "suite",
        nargs="?",
        choices=SUITES,
        help="Run this suite. By default a small case of each is run.",
    )
    parser.add_argument("names", nargs="*", help="Run these workloads of the suite.")
    parser.add_argument(
        "--device", default="cpu", help="Run on cpu (the default), cuda[:N] or opencl[:N]."
    )
    parser.add_argument(
        "--check-on",
        metavar="DEVICE",
        help="For oversample, undersample, train, linear, public_files and explain, run each job on"
        " this device too, untimed, and fail unless the results agree.",
    )
    parser.add_argument(
        "--repeats",
        type=int,
        default=5,
        help="Time this many runs after a warm-up. The default is 5.",
    )
    parser.add_argument(
        "--splits",
        type=int,
        default=1,
        help="For the quality suite, use this many splits. The default is 1.",
    )
    parser.add_argument("--no-peers", action="store_true", help="Do not time any peer library.")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(os.environ.get("BALLAST_TEST_DATA", "data")),
        help="Read public data sets from here. The default is $BALLAST_TEST_DATA, or else data.",
    )
    parser.add_argument(
        "--scratch", type=Path, help="Keep the jobs' inputs in this folder for later runs."
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="ballast-bench-") as temporary:
        scratch = (arguments.scratch or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        settings = Settings(
            data=arguments.data,
            device=arguments.device,
            check_on=arguments.check_on,
            names=arguments.names,
            repeats=arguments.repeats,
            splits=arguments.splits,
            peers=not arguments.no_peers,
            scratch=scratch,
        )
        if arguments.suite:
            try:
                run_suite(arguments.suite, settings)
            except MissingDataError as error:
                parser.error(str(error))
        else:
            run_small_cases(settings)


if __name__ == "__main__":
    main()
