"""A mixed load whose every result is known, and a client that never hides a lost job."""

import io
import random
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from ballast import _transfer, _wire
from ballast._connection import Connection
from ballast._security import Security
from tables import blobs, customers

PATIENCE = 240  # Seconds. Only a hang takes this long.


class Caller:
    """Repeats and resumes calls while the daemon is away. A job that has gone is an error."""

    def __init__(self, address, token=None, patience=PATIENCE):
        self._arguments = address, Security(token), patience
        self.connection = Connection(*self._arguments)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()

    def disconnect(self):
        self.connection.close()
        self.connection = Connection(*self._arguments)

    def call(self, method, **fields):
        return self.connection.call(method, **fields)

    def upload(self, *parts):
        dataset = self.call("CreateDataset").id
        attempts = [
            _transfer.upload_part(
                self.connection, lambda part=part: io.BytesIO(part), dataset_id=dataset, part=number
            )
            for number, part in enumerate(parts)
        ]
        return self.call("SealDataset", id=dataset, parts=attempts).id

    def submit(self, **spec):
        return self.call("SubmitJob", spec=spec, request_id=uuid.uuid4().hex).id

    def watch(self, job, until=lambda info: info.HasField("end_time")):
        timer = self.connection.retry_timer()
        while True:
            call = self.connection.start("WatchJob", _wire.new("WatchJobRequest", id=job))
            with timer.attempt():
                for info in call:
                    timer.advanced()
                    if until(info):
                        call.cancel()
                        return info

    def chunks(self, info):
        if info.kind == "train":
            method, request = "ReadModel", lambda at: {"job_id": info.id, "offset": at}
        else:
            method, request = "ReadRows", lambda at: {"job_id": info.id, "file": {"offset": at}}
        return _transfer.read_bytes(self.connection, method, request)

    def result(self, job):
        info = self.watch(job)
        assert not info.HasField("error"), info
        if info.spec.output.uri:
            return Path(info.spec.output.uri).read_bytes()
        return b"".join(self.chunks(info))

    def delete(self, method, identifier):
        """Its answer may be lost, and the repeat then finds nothing."""
        timer = self.connection.retry_timer()
        while True:
            with timer.attempt():
                try:
                    self.connection.start(method, _wire.new(f"{method}Request", id=identifier))
                except grpc.RpcError as error:
                    if error.code() != grpc.StatusCode.NOT_FOUND:
                        raise
                return

    def abandon_upload(self, chunk):
        """Drops the connection in the middle of a part."""
        dataset = self.call("CreateDataset").id

        def messages():
            yield _wire.new("UploadPartRequest", header={"dataset_id": dataset})
            yield _wire.new("UploadPartRequest", chunk=chunk)
            self.connection.close()

        with suppress(grpc.RpcError):
            self.connection.start("UploadPart", messages())
        self.disconnect()
        self.delete("DeleteDataset", dataset)


@dataclass(eq=False)
class Case:
    options: dict
    parts: list[bytes]
    route: str  # How the table travels: inline, dataset, uri, or uri with an output too.
    weight: int = 10
    expected: bytes = field(default=b"", repr=False)

    def submit(self, caller, folder):
        spec = {"device": "cpu"} | self.options
        if self.route == "inline":
            return caller.submit(input={"inline_data": self.parts[0]}, **spec)
        if self.route == "dataset":
            dataset = caller.upload(*self.parts)
            job = caller.submit(input={"dataset_id": dataset}, **spec)
            caller.delete("DeleteDataset", dataset)
            return job
        path = folder / uuid.uuid4().hex
        path.write_bytes(self.parts[0])
        if self.route == "output":
            spec["output"] = {"uri": f"{path}.out.csv"}
        return caller.submit(input={"uri": str(path)}, **spec)


def csv(frame):
    return frame.to_csv(index=False).encode()


def mixed_cases(caller, folder):
    """Every kind of result by every route, with what an undisturbed run gives."""
    people, points = csv(customers()), blobs(600, 100)
    halves = [points[:350].to_parquet(index=False), points[350:].to_parquet(index=False)]
    cases = [
        Case({"train": {}}, [csv(points)], "inline"),
        Case({"train": {"c": 30, "gamma": 2}}, [csv(blobs(1500, 1500, distance=0))], "dataset", 1),
        Case({"oversample": {"seed": 1}}, [people], "inline"),
        Case({"oversample": {"method": "BORDERLINE1", "lineage": True}}, halves, "dataset"),
        Case({"oversample": {"method": "ADASYN"}}, [csv(points)], "uri"),
        Case({"oversample": {"method": "SVM"}}, [csv(points)], "dataset", 3),
        Case({"oversample": {"method": "RANDOM"}}, [people], "output"),
        Case({"oversample": {"ratio": 100}}, [csv(points)], "dataset", 1),  # Several chunks.
    ]

    def learn(case):
        job = case.submit(caller, folder)
        case.expected = caller.result(job)
        caller.delete("DeleteJob", job)
        return case

    for case in cases:
        learn(case)
    predict = {"predict": {"model": {"inline_data": cases[0].expected}, "decision_values": True}}
    cases += [learn(Case(predict, halves, "dataset")), learn(Case(predict, [csv(points)], "uri"))]
    assert all(case.expected for case in cases)
    return cases


def pick(cases, dice: random.Random):
    return dice.choices(cases, [case.weight for case in cases])[0]
