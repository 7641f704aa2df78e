"""One job on several real devices, which PoCL makes out of the CPU."""

import pytest
from harness import Ballast, Daemon
from tables import blobs

DEVICES = ["opencl:0", "opencl:1", "opencl:2"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A daemon with three such devices. With one core each, little work counts as large."""
    folder = tmp_path_factory.mktemp("node")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCL_DEVICES", "cpu cpu cpu")
        patch.setenv("POCL_CPU_MAX_CU_COUNT", "1")
        with Daemon(folder) as daemon:
            patch.undo()
            found = Ballast(folder, folder, daemon.address).json("devices")["devices"]
            found = [device for device in found if device["id"].startswith("opencl")]
            if [device["id"] for device in found] != DEVICES or any(d.get("gpu") for d in found):
                pytest.skip("needs PoCL as the only OpenCL driver")
            yield daemon


@pytest.fixture
def remote(private, node):
    return Ballast(private.folder, private.scratch, node.address)


def on_one_and_on_all(remote, *command, suffix):
    """Runs the command twice. Both runs must write the same bytes, and the second must spread."""
    one = remote.json(*command, "-o", f"one{suffix}", "--device", "opencl:0")
    spread = remote.json(*command, "-o", f"all{suffix}", "--device", "opencl")
    assert one["device"] == "opencl:0"
    assert spread["device"].split(",") == DEVICES
    assert spread.get("warnings") == one.get("warnings")
    assert remote.read(f"all{suffix}") == remote.read(f"one{suffix}")
    return one, spread


def test_a_search_shares_out_its_queries(remote, node):
    blobs(17_600, 8_800, features=200).to_parquet(remote.folder / "in.parquet")
    on_one_and_on_all(remote, "oversample", "in.parquet", suffix=".parquet")
    metrics = node.metrics()
    for device in DEVICES:
        assert metrics[f'ballast_device_busy_seconds_total{{device="{device}"}}'] > 0
        assert metrics[f'ballast_device_leased_bytes{{device="{device}"}}'] == 0


def test_training_shares_out_its_pairs_of_classes(remote):
    frame = blobs(20_000, 10_000, distance=12)
    frame.loc[(frame.label == 0) & (frame.index % 2 == 0), ["x0", "label"]] += [20, 2]
    frame.to_parquet(remote.folder / "in.parquet")
    on_one_and_on_all(remote, "train", "in.parquet", suffix=".model")


def test_tuning_shares_out_its_folds_and_candidates(remote):
    blobs(6_000, 6_000, distance=4).to_parquet(remote.folder / "in.parquet")
    grid = ["-c", "1,4", "-g", "0.1,0.2", "--oversample", "none", "--folds", 3]
    one, spread = on_one_and_on_all(remote, "tune", "in.parquet", *grid, suffix=".model")
    assert spread["tune"]["candidates"] == one["tune"]["candidates"]


@pytest.mark.slow
def test_prediction_shares_out_its_rows(remote):
    blobs(2_000, 2_000, features=200, distance=0).to_parquet(remote.folder / "in.parquet")
    blobs(10_000, 10_000, features=200, seed=1).to_parquet(remote.folder / "new.parquet")
    remote.run("train", "in.parquet", "-o", "m.model", "--device", "cpu")
    command = ["predict", "m.model", "new.parquet", "--decision-values"]
    on_one_and_on_all(remote, *command, suffix=".parquet")


def test_a_small_job_takes_one_device(remote, table):
    job = remote.json("train", "in.csv", "-o", "m.model", "--folds", 5, "--device", "opencl")
    assert job["device"] == "opencl:0"
