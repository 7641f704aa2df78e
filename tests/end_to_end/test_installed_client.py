"""A program outside the tree, built against the installed C++ client."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import environment, program

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Ballast CONFIG REQUIRED)
add_executable(user user.cc)
target_link_libraries(user Ballast::client)
"""

SOURCE = """
#include <iostream>
#include "client/cpp/client.h"
#include "client/cpp/private_daemon.h"

int main() {
  const auto daemon = ballast::client::PrivateDaemon::Start().value();
  const auto client = ballast::client::Client::Connect(daemon->address()).value();
  ballast::v1::JobSpec spec;
  spec.mutable_input()->set_dataset_id(client.Upload("in.csv").value().id());
  spec.mutable_oversample();
  std::cout << client.WatchJob(client.SubmitJob(spec).value().id())->oversample().rows_added();
}
"""


@pytest.mark.slow
@pytest.mark.usefixtures("table")
def test_it_builds_and_runs_a_job(tmp_path):
    build = Path(program("ballast")).parent.parent
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("needs the build folder")
    settings = dict(re.findall(r"(?m)^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text()))
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "user.cc").write_text(SOURCE)

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment(), text=True)

    run("cmake", "--install", build, "--component", "client", "--prefix", "installed")
    options = [
        f"-DCMAKE_{name}_COMPILER={settings[f'CMAKE_{name}_COMPILER']}" for name in ["C", "CXX"]
    ]
    options += [f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'};{settings['CMAKE_PREFIX_PATH']}"]
    run("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_CXX_FLAGS=-DNDEBUG", *options)
    run("cmake", "--build", "build")
    assert run("build/user") == "170"
