"""Whole undersampling jobs in a warm daemon, measured as those of oversampling are."""

from dataclasses import dataclass

from bench import oversample
from bench.common import Settings


@dataclass(frozen=True)
class Case(oversample.Case):
    """The method may also be nearmiss2 or nearmiss3, for those variants."""

    method: str = "random"

    @property
    def command(self) -> str:
        return "undersample"

    @property
    def flags(self) -> list[str]:
        method = self.method.rstrip("123")
        flags = ["--method", method, "--scale", self.scale]
        if method != self.method:
            flags += ["--variant", self.method[-1]]
        return flags if method in ("tomek", "enn") else [*flags, "--ratio", self.ratio]


def run(settings: Settings) -> None:
    oversample.run_cases(settings, "Undersampling", Case)
