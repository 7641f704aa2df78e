"""Compiles a program against the JVM client, and runs it with spark-submit on a local cluster.

The tests and the benchmarks share it.
"""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
# With these, a JVM that runs briefly takes least CPU time.
SHORT_RUN = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}


def _printed_path(*command: str | Path) -> Path:
    return Path(subprocess.check_output(command, text=True).strip())


@dataclass(frozen=True)
class Spark:
    """Describes one installed Spark, and Ballast's jar for it."""

    prefix: Path  # It holds Python and Java.
    home: Path
    jar: Path

    @classmethod
    def of(cls, line: str) -> Self:
        """Installs Spark 4 or 3.5, and builds its jar, unless that has been done."""
        jar = _printed_path(ROOT / "tools/jvm.sh", line)
        if line == "3.5":
            prefix = _printed_path(ROOT / "tools/spark35.sh")
            return cls(prefix, next(prefix.glob("lib/python3.*/site-packages/pyspark")), jar)
        found = importlib.util.find_spec("pyspark")
        assert found is not None
        return cls(Path(sys.prefix), Path(str(found.origin)).parent, jar)

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    def environment(self, folder: Path) -> dict[str, str]:
        """Returns Spark's variables. Its home is in `folder`, as a local cluster writes there."""
        home = folder / "spark"
        if not home.exists():
            home.mkdir()
            for name in ("bin", "jars", "python"):
                (home / name).symlink_to(self.home / name)
        return {
            "JAVA_HOME": str(self.prefix / "lib/jvm"),
            "PYSPARK_PYTHON": str(self.python),
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_IP": "127.0.0.1",
        }

    def compile(self, source: Path, folder: Path) -> Path:
        """Compiles one Scala or Java file into a jar. Spark's own jars include Scala's compiler."""
        java = self.prefix / "lib/jvm/bin"
        path = os.pathsep.join([str(self.jar), f"{self.home}/jars/*"])
        jar, classes = folder / f"{source.stem}.jar", folder / f"{source.stem}-classes"
        if source.suffix == ".scala":
            compiler = [*SHORT_RUN, "-cp", path, "scala.tools.nsc.Main", "-usejavacp"]
            subprocess.run([java / "java", *compiler, "-d", jar, source], check=True)
        else:
            options = [*(f"-J{one}" for one in SHORT_RUN), "-proc:none", "-cp", path]
            subprocess.run([java / "javac", *options, "-d", classes, source], check=True)
            subprocess.run([java / "jar", "cf", jar, "-C", classes, "."], check=True)
        return jar

    def submit_command(
        self, program: Path, arguments: Sequence[object], settings: Mapping[str, str]
    ) -> list[str]:
        """Returns the command that runs a jar's class of the same name, with two executors."""
        command: list[object] = [self.home / "bin/spark-submit", "--jars", self.jar]
        command += ["--master", "local-cluster[2,1,1024]", "--class", program.stem]
        for name, value in {**LOOPBACK, **settings}.items():
            command += ["--conf", f"{name}={value}"]
        return [str(word) for word in [*command, program, *arguments]]
