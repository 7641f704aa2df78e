"""Defines the client, and the ways to get one."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
from typing_extensions import Self, Unpack

from ballast import _fields, _tables, _wire
from ballast._connection import Connection
from ballast._dataset import (
    Dataset,
    Parts,
    Source,
    Uri,
    bytes_parts,
    file_parts,
    is_stream,
    local_paths,
    table_parts,
)
from ballast._errors import InvalidInputError, NotFoundError
from ballast._files import local_path
from ballast._job import MODEL_KINDS, Job, check_output, model_chunks, submit
from ballast._keywords import (
    EvaluateOptions,
    ExplainOptions,
    ExportOptions,
    InspectOptions,
    OversampleOptions,
    PredictOptions,
    TrainOptions,
    TuneOptions,
    UndersampleOptions,
)
from ballast._model import Model
from ballast._options import make_spec
from ballast._pool import FailoverCall, Pool
from ballast._private import PrivateDaemon
from ballast._security import File, Security
from ballast._tables import Form
from ballast._transfer import read_batches

# A model, or the path or the URI of its file.
AnyModel: TypeAlias = Model | str | os.PathLike[str]

RETRY_SECONDS = 60.0
# A private daemon that has gone does not come back.
_PRIVATE_RETRY_SECONDS = 2.0


def _fetcher(form: Form) -> Callable[[Connection, _wire.Message], Any]:
    def fetch(connection: Connection, info: _wire.Message) -> Any:
        if info.spec.output.uri:
            return info.spec.output.uri
        only_ranks = info.kind == "explain" and not info.spec.explain.contributions
        if only_ranks or info.kind in ("inspect", "evaluate"):
            return getattr(info, info.kind)
        if info.kind in MODEL_KINDS:
            contents = b"".join(model_chunks(connection, info.id))
            return contents if info.kind == "export" else Model(contents)
        table = pa.Table.from_batches(read_batches(connection, info.id))
        if info.spec.explain.HasField("top"):
            return (form.ranked or form.predictions)(table)
        return form.predictions(table) if info.kind in ("predict", "explain") else form.rows(table)

    return fetch


def start_job(
    pool: Pool,
    spec: _wire.Message,
    source: Source | None,
    form: Form = Form(),  # noqa: B008 (it is frozen)
    model: Source | None = None,
    client: _fields.Client = "python",
) -> Job[Any]:
    """Submits a job. Its errors and warnings name options as that client does."""

    def start(connection: Connection) -> _wire.Message:
        request = _wire.new("JobSpec")
        request.CopyFrom(spec)
        with ExitStack() as staged:
            if model is not None:
                fields = staged.enter_context(model.staged(connection))
                options = getattr(request, request.WhichOneof("kind"))
                options.model.MergeFrom(_wire.new("ModelSource", **fields))
            if source is not None:
                fields = staged.enter_context(source.staged(connection))
                request.input.MergeFrom(_wire.new("Input", **fields))
            return submit(connection, request)

    uploaded = local_paths(source, model)
    check_output(spec, uploaded, local_path(spec.output.uri))
    home = source._home if isinstance(source, Dataset) else None
    spell = partial(_fields.spell, kind=spec.WhichOneof("kind"), client=client)
    return Job(FailoverCall(pool, home), start, _fetcher(form), uploaded, spell)


class Client:
    """Submits jobs to one daemon or several. It is thread-safe. See `connect` and `local`.

    A job's `data` is a pandas or Arrow table, a NumPy or SciPy matrix, a path on this machine, a
    URI that the daemon opens, or a `Dataset`. `y`, if given, holds the labels of data in memory.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def oversample(
        self, data: Any, y: Any = None, **options: Unpack[OversampleOptions]
    ) -> Job[Any]:
        """Adds rows to the smaller classes, and returns the same kind of data as it was given.

        With `y`, it returns the pair of the features and the labels.
        """
        if options.get("lineage") and y is not None and _tables.is_matrix(data):
            raise InvalidInputError(
                "a matrix cannot hold the lineage columns; use a pandas or Arrow table"
            )
        return self._submit("oversample", data, y, options)

    def undersample(
        self, data: Any, y: Any = None, **options: Unpack[UndersampleOptions]
    ) -> Job[Any]:
        """Removes rows from the larger classes. The result has the same form as in `oversample`."""
        if not isinstance(_tables.label_names(y), str):
            raise InvalidInputError(
                "undersampling takes one class for each row, but y has several labels; "
                "oversample them instead"
            )
        return self._submit("undersample", data, y, options)

    def train(self, data: Any, y: Any = None, **options: Unpack[TrainOptions]) -> Job[Model]:
        """Trains a support vector machine."""
        return self._submit("train", data, y, options)

    def tune(self, data: Any, y: Any = None, **options: Unpack[TuneOptions]) -> Job[Model]:
        """Cross-validates each C, gamma and remedy, and trains the best. `summary` ranks them."""
        return self._submit("tune", data, y, options)

    def predict(self, model: AnyModel, data: Any, **options: Unpack[PredictOptions]) -> Job[Any]:
        """Applies a model, or the model file at a path or a URI, to each row."""
        if options.get("bad_rows") == "null":
            data = _tables.with_mixed_cells_as_text(data)
        return self._submit("predict", data, None, options, model)

    def evaluate(
        self, model: AnyModel, data: Any, y: Any = None, **options: Unpack[EvaluateOptions]
    ) -> Job[Any]:
        """Measures a model on labelled rows. The result is the `ballast.v1.EvaluateSummary`."""
        return self._submit("evaluate", data, y, options, model)

    def explain(
        self, model: AnyModel, data: Any, y: Any = None, **options: Unpack[ExplainOptions]
    ) -> Job[Any]:
        """Gives each row's score, reasons and contributions. `summary` ranks the columns.

        With `contributions=False`, the result is that `ballast.v1.ExplainSummary`.
        """
        return self._submit("explain", data, y, options, model)

    def export(self, model: AnyModel, **options: Unpack[ExportOptions]) -> Job[bytes]:
        """Writes a model in another `format`. The result is that file's contents."""
        return start_job(self._pool, make_spec("export", options), None, model=self._model(model))

    def inspect(self, data: Any, y: Any = None, **options: Unpack[InspectOptions]) -> Job[Any]:
        """Describes a table as the other jobs would read it, or a model in the result's `model`."""
        if isinstance(data, Model):
            if y is not None:
                raise InvalidInputError("y is for a table, and a model takes none")
            return start_job(self._pool, make_spec("inspect", options), self._model(data))
        return self._submit("inspect", data, y, options)

    def upload(self, data: Any, y: Any = None) -> Dataset:
        """Sends data once, for several jobs."""
        if isinstance(data, str | os.PathLike) and y is None:
            return Dataset(self._pool, file_parts(data), Form())
        return Dataset(self._pool, *self._in_memory(data, y))

    def job(self, job_id: str) -> Job[Any]:
        """Returns a handle on an earlier job. That job's rows come as an Arrow table."""

        def find(connection: Connection) -> _wire.Message:
            return connection.call("GetJob", id=job_id)

        for connection in self._pool.reachable():
            with suppress(NotFoundError):
                return Job(FailoverCall(self._pool, connection), find, _fetcher(Form()))
        if home := self._pool.replica(job_id.partition("@")[2]):
            return Job(FailoverCall(self._pool, home), find, _fetcher(Form()))
        raise NotFoundError(f"no daemon that answers has the job {job_id!r}")

    def jobs(self, limit: int = 100) -> list[_wire.Message]:
        """Returns the caller's newest `ballast.v1.Job` messages, from every daemon that answers."""
        found: list[_wire.Message] = []
        for connection in self._pool.reachable():
            wanted, token = len(found) + limit, ""
            while len(found) < wanted:
                page = connection.call("ListJobs", page_size=wanted - len(found), page_token=token)
                found += page.jobs
                if not (token := page.next_page_token):
                    break
        return sorted(found, key=lambda job: -job.create_time.ToNanoseconds())[:limit]

    def server_info(self) -> _wire.Message:
        """Returns a daemon's `ballast.v1.ServerInfo`, which has its version, devices and limits."""
        return self._pool.choose().connection.probe()

    def close(self) -> None:
        """Closes the connections, and stops any private daemon.

        Jobs on other daemons keep running.
        """
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _located(self, location: str | os.PathLike[str]) -> Source:
        if isinstance(location, str) and "://" in location:
            return Uri(location)
        path = Path(location)
        if self._pool.private and not is_stream(path):
            return Uri(str(path.absolute()))
        return file_parts(path)

    def _model(self, model: AnyModel) -> Source:
        if isinstance(model, Model):
            return bytes_parts("model", bytes(model))
        return self._located(model)

    @staticmethod
    def _in_memory(
        data: Any, y: Any, label: str | Sequence[str] = _tables.LABEL
    ) -> tuple[Parts, Form]:
        if isinstance(data, str | os.PathLike | Dataset):
            raise InvalidInputError("y is for data in memory; name a column with label= instead")
        table, form = _tables.to_arrow(data, y, label)
        return table_parts(table), form

    def _submit(
        self,
        kind: str,
        data: Any,
        y: Any,
        options: Mapping[str, Any],
        model: AnyModel | None = None,
    ) -> Job[Any]:
        if y is not None and (options.get("label") is not None or options.get("labels")):
            raise InvalidInputError("give y or label, not both")
        label = _tables.label_names(y)
        if y is not None and model is None:
            options = {**options, "label" if isinstance(label, str) else "labels": label}
        elif y is not None and isinstance(model, Model):
            label = model._label_column() or label
        spec = make_spec(kind, options)
        source: Source
        if isinstance(data, Dataset) and y is None:
            source, form = data, data._form
        elif isinstance(data, str | os.PathLike) and y is None:
            source, form = self._located(data), Form()
        else:
            source, form = self._in_memory(data, y, label)
            spec.input.name = "the table"
        if options.get("row_numbers_only"):
            form = Form()  # The result has none of the input's columns.
        return start_job(
            self._pool, spec, source, form, None if model is None else self._model(model)
        )


def addresses(address: str | Sequence[str] | None) -> tuple[str, ...]:
    address = os.environ.get("BALLAST_SERVER", "") if address is None else address
    several = address.split(",") if isinstance(address, str) else address
    return tuple(dict.fromkeys(one.strip() for one in several if one.strip()))


def _private_pool(program: File = None) -> Pool:
    daemon = PrivateDaemon(program)
    return Pool([daemon.address], Security(), _PRIVATE_RETRY_SECONDS, daemon)


def connect(
    address: str | Sequence[str] | None = None,
    *,
    token: str | None = None,
    token_file: File = None,
    tls: bool | None = None,
    tls_ca: File = None,
    tls_cert: File = None,
    tls_key: File = None,
    retry_seconds: float = RETRY_SECONDS,
) -> Client:
    """Returns a client of one or more daemons, each at HOST:PORT or unix:PATH.

    Give several as a list, or with commas between them.
    What is left unset comes from BALLAST_SERVER, BALLAST_TOKEN, BALLAST_TLS_CA and so on. A call
    is repeated while its daemon is away, until it has not advanced for `retry_seconds`.
    """
    security = Security(token, token_file, tls, tls_ca, tls_cert, tls_key)
    pool = Pool(addresses(address), security.or_environment(), retry_seconds)
    pool.check()
    return Client(pool)


def local(program: File = None) -> Client:
    """Returns a client of a private daemon, which ends with the client or with this process.

    `program` is the path of `ballastd`, if it is neither installed by pip nor on PATH.
    """
    return Client(_private_pool(program))


_shared_lock = threading.Lock()
_shared_pools: dict[object, Pool] = {}  # Guarded by _shared_lock.


def shared_pool(
    address: str | Sequence[str] | None,
    security: Security = Security(),  # noqa: B008 (it is frozen)
    retry_seconds: float = RETRY_SECONDS,
) -> Pool:
    """Returns this process's pool for those daemons, for BALLAST_SERVER, or for a private one."""
    several, security = addresses(address), security.or_environment()
    key = (os.getpid(), several, security, retry_seconds) if several else os.getpid()
    with _shared_lock:
        pool = _shared_pools.get(key)
        if pool is None or (pool.private and not pool.private.running):
            pool = Pool(several, security, retry_seconds) if several else _private_pool()
            _shared_pools[key] = pool
        return pool
