"""Builds the platform wheel, `ballast-full`, which holds the Python client and both programs.

The wheel carries the client instead of requiring `ballast-client`, because pip would look for that
name in a public index, where this project has published nothing.
"""

import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.core import ProjectMetadata
from hatchling.metadata.plugin.interface import MetadataHookInterface
from hatchling.plugin.manager import PluginManager

ROOT = Path(__file__).resolve().parents[2]
CLIENT = ROOT / "client/python"
# The oldest glibc is that of the sysroot in environment.yml.
TAG = "py3-none-manylinux_2_28_x86_64"


def wheel_files(folder: Path) -> list[Path]:
    """Lists what the wheel takes from a folder that tools/stage.sh has filled.

    A wheel cannot hold links. A library is therefore stored once, under the name by which it is
    loaded, which is the first in its chain of links. The links under LIBSVM's names are left out.
    """
    files = [path for top in ("bin", "lib", "share") for path in (folder / top).rglob("*")]
    linked = {path.parent / path.readlink() for path in files if path.is_symlink()}
    return sorted(path for path in files if path.is_file() and path not in linked)


class ClientMetadata(MetadataHookInterface):
    """Takes the client's requirements, and makes those of its extra `sklearn` unconditional."""

    def update(self, metadata: dict[str, Any]) -> None:
        client = ProjectMetadata(str(CLIENT), PluginManager()).core
        extras = client.optional_dependencies
        metadata["requires-python"] = client.requires_python
        metadata["dependencies"] = client.dependencies + extras["sklearn"]
        metadata["optional-dependencies"] = extras


class ProgramsHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            raise RuntimeError(
                "Ballast's programs need Linux on x86-64. On this machine, install only the client "
                "from the folder client/python, and connect it to a daemon on another."
            )
        subprocess.run([sys.executable, CLIENT / "hatch_build.py"], check=True)
        subprocess.run([ROOT / "dev", "build"], check=True)
        self._stage = TemporaryDirectory()
        staged = Path(self._stage.name)
        subprocess.run([ROOT / "tools/stage.sh", ROOT / "build", staged], check=True)
        for path in wheel_files(staged):
            build_data["force_include"][str(path)] = f"ballast_programs/{path.relative_to(staged)}"
        build_data |= {"tag": TAG, "pure_python": False}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._stage.cleanup()
