"""Runs the formatters, linters and type checker. Called by `./dev lint`."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PRELUDES = ROOT / "cmake" / "preludes"
# A source gets the first prelude that lists its folder.
PRELUDE_FOLDERS = {
    "base": ("base/", "bench/", "kernels/", "core/runtime/", "core/svm/"),
    "tables": ("core/",),
    "calls": ("client/",),
    "server": ("server/",),
    "base_tests": ("tests/base/", "tests/kernels/", "tests/core/svm/"),
    "tables_tests": ("tests/core/",),
    "tests": ("",),
}
FORMATTED = {".cc", ".h", ".cu", ".cuh", ".cl", ".proto"}
# Clang reads the C and C++ libraries of the environment's GCC.
CLANG_FLAGS = [
    "-std=c++20",
    "-DNDEBUG",
    f"--sysroot={sys.prefix}/x86_64-conda-linux-gnu/sysroot",
    f"--gcc-toolchain={sys.prefix}",
    f"-isystem{sys.prefix}/include",
]

Command = list[str]


def project_files() -> list[Path]:
    """Every file that git tracks or would track."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def is_test(file: Path) -> bool:
    return file.is_relative_to(ROOT / "tests")


def precompiled(source: Path) -> Path:
    """Parsing the libraries' headers once saves much of clang-tidy's time."""
    path = source.relative_to(ROOT).as_posix()
    name = next(name for name, folders in PRELUDE_FOLDERS.items() if path.startswith(folders))
    return BUILD / "lint" / f"{name}.pch"


def precompile_commands(sources: Sequence[Path]) -> list[Command]:
    """For the preludes that are needed and are not up to date."""
    inputs = [*PRELUDES.iterdir(), *Path(sys.prefix).glob("conda-meta/history")]
    newest = max(path.stat().st_mtime for path in inputs)
    (BUILD / "lint").mkdir(exist_ok=True)
    command = ["clang++-22", *CLANG_FLAGS, f"-I{ROOT}", "-fpch-instantiate-templates"]
    return [
        [*command, "-xc++-header", str(PRELUDES / f"{output.stem}.h"), "-o", str(output)]
        for output in set(map(precompiled, sources))
        if not output.exists() or output.stat().st_mtime < newest
    ]


def sources_of(compiled: Path) -> list[Path]:
    """The sources that a batch includes (see cmake/Batches.cmake), or else the file itself."""
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def tidy_commands(sources: Sequence[Path]) -> list[Command]:
    """clang-tidy for each source, with the include folders and macros of its build."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    built = {file: one["command"] for one in entries for file in sources_of(Path(one["file"]))}
    commands = []
    for source in sources:
        if source not in built:
            sys.exit(f"lint: no target builds {source}")
        words = shlex.split(built[source].replace(" -isystem ", " -isystem"))
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-D"))]
        flags += [*CLANG_FLAGS, "-include-pch", str(precompiled(source))]
        commands.append(["clang-tidy", "--quiet", str(source), "--", *flags])
    return commands


def stages(files: Sequence[Path], fix: bool) -> tuple[list[Command], list[Command]]:
    """What writes files, and the checks that run after it."""
    formatted = [str(file) for file in files if file.suffix in FORMATTED]
    sources = [file for file in files if file.suffix == ".cc"]
    python = [str(file) for file in files if file.suffix == ".py"]
    typed = [file for file in python if not is_test(Path(file))]

    writers = precompile_commands(sources)
    checks = tidy_commands(sources)
    if formatted:
        mode = ["-i"] if fix else ["--dry-run", "--Werror"]
        writers.append(["clang-format", *mode, *formatted])
    if python:
        writers.append(["ruff", "format", "--quiet", *([] if fix else ["--diff"]), *python])
        checks.insert(0, ["ruff", "check", "--quiet", *(["--fix"] if fix else []), *python])
    if typed:
        checks.insert(0, ["mypy", "--strict", *typed])
    return writers, checks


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
        for stage in stages(files, arguments.fix):
            results += pool.map(passes, stage)
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
