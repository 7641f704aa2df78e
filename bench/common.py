"""What the benchmarks share: their settings, running a timed program, and printing a table."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    """One run of the benchmarks."""

    data: Path
    device: str
    check_on: str | None  # The device whose results the timed ones must equal.
    names: Sequence[str]
    repeats: int
    splits: int
    peers: bool
    scratch: Path


def run_json(*command: object) -> Any:
    """Runs a program and parses what it prints."""
    return json.loads(subprocess.check_output([str(word) for word in command]))


def run_program(settings: Settings, program: str, **flags: object) -> Any:
    """Runs one of the C++ benchmark programs on the chosen device."""
    flags |= {"device": settings.device, "repeats": settings.repeats}
    return run_json(program, *(f"--{name}={value}" for name, value in flags.items()))


def prepare[T](make: Callable[[str], T], names: Sequence[str]) -> list[T]:
    """Makes every input, side by side where there are cores to spare, before any is timed."""
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
        return list(pool.map(make, names))


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    """The seconds that `work` takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


class Table:
    """Prints a Markdown table, a row at a time."""

    def __init__(self, title: str, *headings: str) -> None:
        print(f"\n{title}\n")
        self.add(*headings)
        self.add(*["---"] * len(headings))

    def add(self, *cells: object) -> None:
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("| " + " | ".join(texts) + " |", flush=True)
