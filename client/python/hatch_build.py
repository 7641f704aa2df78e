"""Compiles the wire contract into the package: for a wheel, an sdist or, run as a script, `./dev`.

The package holds descriptors, not generated code. Generated code demands a protobuf library at
least as new as the compiler, while any version of the library reads any compiler's descriptors.
They include the comments, from which the options get their names and their help.
"""

import os
from importlib import resources
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PROTOS = ROOT / "proto"
CONTRACT = Path("src/ballast/contract.binpb")


def compile_contract() -> None:
    from grpc_tools import protoc

    unfinished = HERE / CONTRACT.with_name(f".{os.getpid()}.binpb")
    files = sorted(file.relative_to(PROTOS).as_posix() for file in PROTOS.rglob("*.proto"))
    folders = [f"-I{PROTOS}", f"-I{resources.files('grpc_tools') / '_proto'}"]
    output = ["--include_imports", "--include_source_info", f"--descriptor_set_out={unfinished}"]
    if protoc.main(["protoc", *folders, *output, *files]) != 0:
        raise RuntimeError(f"cannot compile the wire contract in {PROTOS}")
    unfinished.replace(HERE / CONTRACT)


class ContractHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (HERE / "PKG-INFO").exists():  # An sdist brings these two along.
            compile_contract()
            package = "src/ballast" if self.target_name == "sdist" else "ballast"
            build_data["force_include"][str(ROOT / "LICENSE")] = f"{package}/LICENSE"
        build_data["artifacts"].append(f"/{CONTRACT.as_posix()}")


if __name__ == "__main__":
    compile_contract()
