"""The choices that the build makes: which sources share a batch, and which GPUs to compile for."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CMAKE = Path(__file__).resolve().parents[1] / "cmake"

# A package of the programs holds these tests, but not the build.
pytestmark = pytest.mark.skipif(not CMAKE.exists(), reason="needs the source tree")


def private(declaration):
    return f"namespace ballast {{\nnamespace {{\n\n{declaration}\n\n}}  // namespace\n}}\n"


def batches(folder, files, batch_bytes=1000):
    """The batches of more than one file, for a target with these files."""
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(example CXX)
        include({CMAKE}/Targets.cmake)
        ballast_library(example)
        include({CMAKE}/Batches.cmake)""")
    command = ["cmake", "-GNinja", "-Bbuild", f"-DBALLAST_BATCH_BYTES={batch_bytes}"]
    command += ["-DCMAKE_CXX_COMPILER=clang++-21", "-DCMAKE_CXX_COMPILER_WORKS=ON"]
    subprocess.run(command, cwd=folder, check=True, timeout=300)
    found = (re.findall(r'(\w+)\.cc"', path.read_text()) for path in folder.rglob("unity_*.cxx"))
    return sorted("".join(names) for names in found if len(names) > 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (private("constexpr int kRows = 1;"), private("constexpr int kRows = 2;")),
        (private("struct Row {};"), private("class Row final : public Base {};")),
        (private("constexpr char kName[] = {};"), private("using kName = int;")),
        # These two would compile, and call the wrong function.
        (private("int Round(int x) { return x; }"), private("double\nRound(double x);")),
        ("static int Round(int x) { return x; }\n", "int Use() { return Round(1); }\n"),
    ],
)
def test_files_whose_names_conflict_are_kept_apart(tmp_path, first, second):
    other = private("int Other(Cell c) { return c.Round(); }  // Not kRows.")
    assert batches(tmp_path, {"a.cc": first, "b.cc": second, "c.cc": other}) == ["ac"]


def test_a_private_name_does_not_concern_the_files_before_it(tmp_path):
    files = {"a.cc": "struct Cell {\n  int Round();\n};\n", "b.cc": private("int Round(int x);")}
    assert batches(tmp_path, files) == ["ab"]


def test_a_file_with_a_macro_or_a_headers_name_is_compiled_alone(tmp_path):
    files = {f"{name}.cc": private(f"int {name.upper()}();") for name in "abcd"}
    files["b.cc"] += "#define LIMIT 1\n"
    assert batches(tmp_path, files | {"other.h": "int C(int x);\n"}) == ["ad"]


def test_a_batch_has_a_limited_size(tmp_path):
    files = {f"{name}.cc": private(f"int {name.upper()}();") for name in "abcd"}
    assert batches(tmp_path, files, batch_bytes=2 * len(files["a.cc"]) + 1) == ["ab", "cd"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 7.5", "75-real"),
        ("echo 8.9; echo 9.0; echo 9.0", "80;90a-real"),
        ("echo 12.0", "80"),
        ("echo 'driver 580.1 does not match'; exit 1", None),
    ],
)
def test_the_architectures_are_those_of_the_gpus_present(tmp_path, script, expected):
    if expected is None:
        expected = "unknown" if any(map(os.path.exists, ["/dev/nvidiactl", "/dev/dxg"])) else ""
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    (tmp_path / "ask.cmake").write_text(f"""
        include({CMAKE}/PresentGpus.cmake)
        ballast_present_architectures(found)
        message(STATUS "<${{found}}>")""")
    command = [shutil.which("cmake"), "-P", tmp_path / "ask.cmake"]
    assert f"<{expected}>" in subprocess.check_output(command, env={"PATH": tmp_path}, text=True)
