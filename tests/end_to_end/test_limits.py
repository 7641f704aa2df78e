"""Each limit of the daemon refuses what exceeds it, and harms nothing else."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pyarrow as pa
import pytest
from ballast import BallastError, _wire
from harness import Ballast, Daemon, wait_until
from soak import Caller, csv
from tables import blobs

TABLE = csv(blobs())


def small_job(caller):
    return caller.result(caller.submit(input={"inline_data": TABLE}, oversample={}))


def arrow_stream(table, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(table)
    return sink.getvalue().to_pybytes()


def code_of(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value.code().name


def test_hostile_input_is_refused_in_little_memory_while_other_jobs_finish(tmp_path):
    words = arrow_stream(pa.table({"x": ["ab", "cd", "ef"], "label": [0, 0, 1]}))
    offsets = np.int32([0, 2, 4, 6]).tobytes()
    assert offsets in words
    zeros = pa.table({"x": np.zeros(1 << 27), "label": np.zeros(1 << 27, np.int8)})
    tables = [
        words.replace(offsets, np.int32([0, 1 << 30, 4, 6]).tobytes()),
        words[:-40],
        arrow_stream(zeros, compression="zstd"),  # 1 GiB.
        gzip.compress(b"0" * (1 << 24)) * 256,  # 4 GiB.
    ]
    done = threading.Event()

    def keep_working():
        with Caller(daemon.address) as other:
            results = [small_job(other)]
            while not done.is_set():
                results.append(small_job(other))
        return set(results)

    with (
        Daemon(tmp_path, "--host-memory", "256MiB") as daemon,
        Caller(daemon.address) as caller,
        ThreadPoolExecutor() as pool,
    ):
        expected, before = small_job(caller), daemon.memory_mib("VmHWM")
        others = pool.submit(keep_working)
        try:
            for table in tables:
                job = caller.submit(input={"dataset_id": caller.upload(table)}, oversample={})
                assert caller.watch(job).error.code in (3, 11)  # INVALID_ARGUMENT, OUT_OF_RANGE
            with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
                submit = channel.unary_unary("/ballast.v1.Ballast/SubmitJob")
                gzipped = {"compression": grpc.Compression.Gzip}
                assert code_of(lambda: submit(bytes(8 << 20), **gzipped)) == "UNIMPLEMENTED"
                assert code_of(lambda: submit(bytes(5 << 20))) == "RESOURCE_EXHAUSTED"
                assert code_of(lambda: submit(bytes(512 << 20))) == "RESOURCE_EXHAUSTED"
        finally:
            done.set()
        assert others.result() == {expected}
        assert daemon.memory_mib("VmHWM") - before < 256


def test_the_quota_fails_only_what_exceeds_it_and_expiry_frees_it(tmp_path):
    with Daemon(tmp_path, "--disk-quota", "2MiB", "--retention", "3s") as daemon:
        with Caller(daemon.address) as caller:
            with pytest.raises(BallastError, match="--disk-quota"):
                caller.upload(bytes(3 << 20))
            (daemon.allowed / "large.csv").write_bytes(csv(blobs(100_000, 100)))
            job = caller.submit(input={"uri": str(daemon.allowed / "large.csv")}, oversample={})
            assert caller.watch(job).error.code == 8  # RESOURCE_EXHAUSTED
            assert small_job(caller).startswith(TABLE)
            caller.upload(bytes(1 << 20))
        assert daemon.metrics()["ballast_disk_available_bytes"] < 1 << 20
        wait_until(lambda: not daemon.metrics()["ballast_disk_used_bytes"], "everything to expire")
        assert not list((daemon.state / "files").iterdir())


def test_idle_uploads_are_cut_and_streams_are_counted(tmp_path):
    release = threading.Event()

    def silent():
        yield _wire.new("UploadPartRequest", header={"dataset_id": dataset})
        release.wait()

    with (
        Daemon(tmp_path, "--max-streams", "1", "--idle-timeout", "3s") as daemon,
        Caller(daemon.address) as caller,
        ThreadPoolExecutor() as pool,
    ):
        dataset = caller.call("CreateDataset").id
        try:
            upload = pool.submit(code_of, lambda: caller.connection.start("UploadPart", silent()))
            wait_until(lambda: daemon.metrics()["ballast_open_streams"], "the upload")
            assert small_job(caller).startswith(TABLE)  # Once there is room.
            assert upload.result() == "CANCELLED"
        finally:
            release.set()
        assert daemon.metrics()['ballast_rpcs_total{code="UNAVAILABLE",method="WatchJob"}'] > 0


@pytest.mark.usefixtures("table")
def test_a_full_queue_is_waited_out_and_timeouts_end_jobs(private, tmp_path_factory, long_job):
    flags = ["--workers", "1", "--max-queued-jobs", "1"]
    with Daemon(tmp_path_factory.mktemp("full"), *flags) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        small = ["oversample", "in.csv", "-o", "out.csv"]
        blocker = client.json(*long_job, "--detach")["id"]
        assert "waited for longer" in client.refuses(*small, "--queue-timeout", 0.1, code=1)
        queued = client.json(*long_job, "--detach", "--run-timeout", 0.2)["id"]
        assert "queue is full" in client.refuses(*small, "--retry", 0, code=1)
        with client.start(*small) as patient:
            refused = 'ballast_jobs_refused_total{reason="queue_full"}'
            wait_until(lambda: daemon.metrics()[refused] > 2, "it to try again")
            client.run("jobs", "cancel", blocker)
            assert patient.wait() == 0
        assert "ran for longer" in client.refuses("jobs", "watch", queued, code=1)
