"""Builds the Dockerfile with buildah, with no engine or registry, and runs the image.

It needs root. The base comes from debootstrap, and stays in build/image with the result. The build
borrows this machine's environment and compiler cache, so it compiles little.
$BALLAST_TEST_BUILDAH_FLAGS holds more flags for `buildah build`.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from deploy_tools import CHART, ROOT, need, run
from harness import TIMEOUT, free_addresses
from pod_container import PodContainer
from tables import customers

pytestmark = pytest.mark.slow

STORE = ROOT / "build/image"
BUILDAH = ["buildah", "--storage-driver=vfs", f"--root={STORE}/root", f"--runroot={STORE}/run"]
DEBIAN = "trixie"  # The Dockerfile's default.
BUILD_SECONDS = 3600


def buildah(*arguments, **options):
    return run(*BUILDAH, *arguments, env=os.environ | {"TMPDIR": str(STORE)}, **options).strip()


def import_image(name, source, destination):
    container = buildah("from", "scratch")
    buildah("copy", container, source, destination)
    buildah("commit", "--rm", container, name)


def import_bases():
    """Stand-ins for the two public images."""
    present = buildah("images", "--format={{.Name}}").split()
    if "localhost/base" not in present:
        system = STORE / DEBIAN
        if not system.exists():
            partial = system.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            run("debootstrap", "--variant=minbase", DEBIAN, partial, timeout=BUILD_SECONDS)
            partial.rename(system)
        import_image("base", system, "/")
        shutil.rmtree(system)
    if "localhost/micromamba" not in present:
        import_image("micromamba", os.path.realpath(shutil.which("micromamba")), "/bin/micromamba")
    return [
        "--build-arg=BASE_IMAGE=localhost/base",
        "--build-arg=MICROMAMBA_IMAGE=localhost/micromamba",
    ]


def borrowed_folders():
    """Each at its own path, since an environment cannot be moved."""
    records = (json.loads(path.read_text()) for path in Path(sys.prefix).glob("conda-meta/*.json"))
    packages = {Path(record["extracted_package_dir"]).parent for record in records}
    compiled = run("ccache", "--get-config=cache_dir").strip()
    flags = [f"--volume={folder}:{folder}:ro" for folder in [sys.prefix, *packages]]
    flags += [f"--volume={compiled}:{compiled}", f"--build-arg=CCACHE_DIR={compiled}"]
    flags += [f"--build-arg=LANG={os.environ['LANG']}"] if "LANG" in os.environ else []
    return [*flags, f"--build-arg=BALLAST_ENV={sys.prefix}", f"--build-arg=SOURCE_DIR={ROOT}"]


def build_image():
    flags = ["--isolation=chroot", "--pull-never", *import_bases(), *borrowed_folders()]
    flags += shlex.split(os.environ.get("BALLAST_TEST_BUILDAH_FLAGS", ""))
    buildah("build", *flags, f"--logfile={STORE}/log", "--tag=ballast", ROOT, timeout=BUILD_SECONDS)
    buildah("rmi", "--prune")


class Container:
    """A container of the image, which works in `folder`."""

    def __init__(self, folder):
        self.name = buildah("from", "--pull-never", "localhost/ballast")
        self.config = json.loads(buildah("inspect", self.name))["OCIv1"]["config"]
        self.root = buildah("mount", self.name)
        self.folder = folder
        folder.chmod(0o777)

    def _arguments(self, command, variables):
        flags = ["--isolation=chroot", f"--volume={self.folder}:/data", "--workingdir=/data"]
        flags += [f"--env={name}={value}" for name, value in variables.items()]
        return ["run", *flags, self.name, "--", *command]

    def run(self, *command, **variables):
        return buildah(*self._arguments(command, variables))

    def start(self, **variables):
        """Runs its entry point, whose process number is the first line of the output."""
        command = ["sh", "-c", 'echo $$; exec "$@"', "sh", *self.config["Entrypoint"]]
        arguments = [*BUILDAH, *self._arguments(command, variables)]
        return subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    need("buildah", "debootstrap", "micromamba")
    if os.geteuid() != 0:
        pytest.skip("needs root")
    STORE.mkdir(parents=True, exist_ok=True)
    build_image()
    made = Container(tmp_path_factory.mktemp("container"))
    yield made
    buildah("rm", made.name)


def test_it_has_the_charts_user_and_no_compiler(container):
    pod = yaml.safe_load((CHART / "values.yaml").read_text())["podSecurityContext"]
    assert container.config["User"] == f"{pod['runAsUser']}:{pod['runAsGroup']}"
    assert int(container.run("id", "-u")) == pod["runAsUser"] != 0
    assert not container.run("sh", "-c", "which cc nvcc micromamba; find /opt -writable")
    assert container.run("find", "/opt/ballast/share/doc/ballast/third-party", "-name", "LICENSE*")


def test_its_daemon_balances_trains_and_predicts_then_stops_cleanly(container):
    shutil.copy(ROOT / "tools/demo.sh", container.folder)
    address, http = free_addresses(2)
    with container.start(BALLASTD_LISTEN=address, BALLASTD_HTTP=http) as daemon:
        process = int(daemon.stdout.readline())
        try:
            assert daemon.stdout.readline().strip() == address
            output = container.run("bash", "demo.sh", "demo", BALLAST_SERVER=address)
        finally:
            os.kill(process, signal.SIGTERM)
        assert daemon.wait(TIMEOUT) == 0
    before, after = re.search(r"fraud +(\S+)% +(\S+)%\n", output.split("== Recall")[1]).groups()
    assert float(after) > float(before) + 20
    assert (
        container.run("stat", "--format=%U", "/var/lib/ballast/state/journal.sqlite") == "ballast"
    )


def test_it_starts_with_no_gpu_and_says_why(container):
    info = json.loads(container.run("ballast", "devices", "--json"))
    assert [device["id"] for device in info["devices"]] == ["cpu"]
    assert {absent["backend"] for absent in info["absent_backends"]} == {"cuda", "opencl"}


def test_its_opencl_driver_gives_the_cpus_answers(container):
    """Mesa's software device shares its compiler with Mesa's drivers for GPUs."""
    customers().to_csv(container.folder / "in.csv", index=False)
    for device in ["cpu", "opencl"]:
        variables = {"RUSTICL_ENABLE": "llvmpipe", "BALLAST_DEVICE": device}
        for command in [
            ["oversample", "in.csv", "-o", f"{device}.csv"],
            ["train", "in.csv", "-o", f"{device}.model"],
            ["predict", f"{device}.model", "in.csv", "-o", f"{device}-predictions.csv"],
        ]:
            job = json.loads(container.run("ballast", *command, "--json", **variables))
            assert job["device"].startswith(device)
    for name in ["{}.csv", "{}-predictions.csv"]:
        cpu, opencl = (container.folder / name.format(device) for device in ["cpu", "opencl"])
        assert cpu.read_bytes() == opencl.read_bytes()


def test_under_runc_the_charts_pod_serves_and_keeps_jobs_through_a_restart(
    container, cluster, client, tmp_path_factory
):
    cluster.install()
    folder = tmp_path_factory.mktemp("pod")
    client.run("oversample", "in.csv", "-o", "expected.csv")
    access = {
        "BALLAST_SERVER": f"ballast.{cluster.namespace}.svc:50051",
        "BALLAST_TLS_CA": "/etc/ballast/tls/ca.crt",
        "BALLAST_TOKEN": cluster.secret("ballast-tokens")["token"],
    }
    with PodContainer(container, cluster, folder) as pod:
        pod.wait_until_ready()
        assert [pod.probe(kind) for kind in ["startup", "liveness"]] == [200, 200]
        status = pod.exec("cat", "/proc/1/status")
        for line in ["Name:\ttini", "Uid:\t10001\t", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"]:
            assert line in status
        assert "Read-only" in pod.exec("touch", "/var/tmp/file", succeeds=False)

        shutil.copy(client.folder / "in.csv", folder / "tmp")
        job = pod.exec("ballast", "oversample", "/tmp/in.csv", "--detach", **access).strip()
        assert job.endswith(f"@{pod.hostname}:50051")
        no_token = access | {"BALLAST_TOKEN": ""}
        assert "needs a token" in pod.exec("ballast", "devices", succeeds=False, **no_token)
        assert pod.stop() == 0

    with PodContainer(container, cluster, folder) as pod:
        pod.wait_until_ready()
        pod.exec("ballast", "jobs", "fetch", job, "-o", "/tmp/out.csv", **access)
    assert (folder / "tmp/out.csv").read_bytes() == client.read("expected.csv")


def test_under_runc_a_pod_that_asks_for_a_gpu_and_finds_none_exits(container, cluster, tmp_path):
    cluster.install(gpu={"count": 1})
    with PodContainer(container, cluster, tmp_path) as pod:
        assert pod.process.wait(TIMEOUT) != 0
        assert "no GPU was found" in pod.log()
