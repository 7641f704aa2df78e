"""Runs the formatters, linters and type checker. Called by `./dev lint`."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FORMATTED = {".cc", ".h", ".cu", ".cuh", ".cl", ".proto"}

Command = list[str]


def project_files() -> list[Path]:
    """Every file that git tracks or would track."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def tidy_command(source: str) -> Command:
    """clang-tidy, pointed at the C and C++ libraries of the environment's GCC."""
    return [
        "clang-tidy",
        "--quiet",
        f"-p={ROOT / 'build'}",
        f"--extra-arg=--sysroot={sys.prefix}/x86_64-conda-linux-gnu/sysroot",
        f"--extra-arg=--gcc-toolchain={sys.prefix}",
        "--extra-arg=-Wno-unknown-warning-option",
        source,
    ]


def commands(files: Sequence[Path], fix: bool) -> tuple[list[Command], list[Command]]:
    """The formatters, which may rewrite files, and the checks that run after them."""
    formatted = [str(file) for file in files if file.suffix in FORMATTED]
    python = [str(file) for file in files if file.suffix == ".py"]
    typed = [file for file in python if not Path(file).is_relative_to(ROOT / "tests")]

    formatters: list[Command] = []
    checks = [tidy_command(file) for file in formatted if file.endswith(".cc")]
    if formatted:
        mode = ["-i"] if fix else ["--dry-run", "--Werror"]
        formatters.append(["clang-format", *mode, *formatted])
    if python:
        formatters.append(["ruff", "format", "--quiet", *([] if fix else ["--diff"]), *python])
        checks.insert(0, ["ruff", "check", "--quiet", *(["--fix"] if fix else []), *python])
    if typed:
        checks.insert(0, ["mypy", "--strict", *typed])
    return formatters, checks


def passes(command: Command) -> bool:
    """Runs a command, and shows its output if it fails."""
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("--fix", action="store_true", help="reformat files in place")
    parser.add_argument("files", nargs="*", type=Path, help="files or folders (default: all)")
    arguments = parser.parse_args()

    chosen = [path.resolve() for path in arguments.files] or [ROOT]
    files = [file for file in project_files() if any(map(file.is_relative_to, chosen))]
    if not files:
        parser.error("no file of the project matches")
    results: list[bool] = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for stage in commands(files, arguments.fix):
            results += pool.map(passes, stage)
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
