"""The tables, daemons and cases that python_side.py and ScalaSide.scala both run."""

import datetime
import decimal
import math
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import ballast
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from faults import Relay, kill
from harness import Daemon, free_addresses
from nginx import nginx
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

TOKEN = "open-sesame-0123456789"
VECTOR = to_arrow_type(VectorUDT.sqlType())


def as_vectors(cells):
    """Two rows in three are sparse."""

    def vector(number, row):
        (filled,) = np.nonzero(row)
        return Vectors.sparse(len(row), filled, row[filled]) if number % 3 else Vectors.dense(row)

    names = VectorUDT.sqlType().names
    stored = [VectorUDT().serialize(vector(*one)) for one in enumerate(cells)]
    return pa.array([dict(zip(names, one, strict=True)) for one in stored], VECTOR)


def tables():
    random = np.random.default_rng(7)
    rows = 240
    ids = np.arange(rows)
    label = (ids % 6 == 0).astype(np.int32)
    x, y = random.normal(label * 1.5, 1, (2, rows))
    plain = {"id": ids, "x": x, "y": y, "label": label}
    mixed = {
        "id": ids,
        "a.b": pa.array(x, mask=ids % 17 == 0),
        "single": y.astype(np.float32),
        "count": random.integers(0, 30, rows).astype(np.int16),
        "colour": random.choice(["red", "grün", "blue"], rows),
        "flag": random.random(rows) < 0.5,
        "price": [decimal.Decimal(int(one)) / 100 for one in random.integers(0, 900, rows)],
        "day": [datetime.date(2020, 1, 1 + int(one)) for one in random.integers(0, 28, rows)],
        "time": pa.array(random.integers(0, 10**15, rows), pa.timestamp("us", "UTC")),
        "site": ids % 5,
        "kind": np.array(["rare", "few", "few", "many", "many", "many"])[ids % 6],
    }

    def vectors(cells, classes):
        target = np.nan_to_num(cells[:, :3]).sum(axis=1)
        return {"id": ids, "features": as_vectors(cells), "label": classes, "target": target}

    dense = np.column_stack([x, y, random.normal(5, 3, (rows, 2))])
    holes = np.where(random.random(dense.shape) < 0.05, np.nan, dense + (ids % 3)[:, None])
    sparse = np.where(
        random.random((rows, 40)) < 0.1, random.normal(label[:, None], 1, (rows, 40)), 0
    )
    sparse[::50] = 1
    sparse[3::20, 2] = np.nan
    many = 60_000
    large = {f"x{i}": cells for i, cells in enumerate(random.normal(size=(24, many)))}
    return {
        "plain": plain,
        "mixed": mixed,
        "dense": vectors(dense, label),
        "arrays": vectors(dense, label) | {"features": list(dense.astype(np.float32))},
        "holes": vectors(holes, np.array([5, 0, 2])[ids % 3]),
        "sparse": vectors(sparse, 2 * label - 1),
        "large": large | {"label": (np.arange(many) % 20 == 0).astype(np.int32)},
        "tagged": {"x": x, "y": y, "rare": label, "usual": (ids % 4 > 0).astype(np.int32)},
        "events": {
            "times": pa.array([[one] for one in range(rows)], pa.list_(pa.timestamp("us", "UTC"))),
            "label": label,
        },
        "unlabelled": plain | {"label": pa.array(label, mask=ids < 2)},
        "ragged": {"features": [[1.0] * (1 + i % 2) for i in ids], "label": label},
    }


def write_tables(folder):
    """Each has two files of rows, and an empty one between them."""
    for name, columns in tables().items():
        table = pa.table(columns)
        if VECTOR in table.schema.types:
            schema = from_arrow_schema(table.schema)
            schema["features"].dataType = VectorUDT()
            key = "org.apache.spark.sql.parquet.row.metadata"
            table = table.replace_schema_metadata({key: schema.json()})
        (folder / name).mkdir(parents=True)
        cut = len(table) // 3
        for number, part in enumerate([table[:cut], table[:0], table[cut:]]):
            pq.write_table(part, folder / name / f"{number}.parquet")


def write_secrets(folder):
    """The client's keys are in the older formats, which Java itself cannot read."""

    def openssl(*words):
        subprocess.run(["openssl", *words], cwd=folder, check=True, capture_output=True)

    curve = ["ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    for name, kind in {"ca": curve, "daemon": curve, "ec": curve, "rsa": ["rsa:2048"]}.items():
        words = ["req", "-x509", "-noenc", "-newkey", *kind, "-days", "2", "-subj", f"/CN={name}"]
        if name != "ca":
            words += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
            words += ["-addext", "subjectAltName=DNS:localhost"]
        openssl(*words, "-keyout", f"{name}.key", "-out", f"{name}.pem")
        openssl("pkey", "-traditional", "-in", f"{name}.key", "-out", f"{name}.old")
    (folder / "token").write_text(f"{TOKEN}\n")
    (folder / "wrong").write_text(f"{TOKEN[::-1]}\n")
    (folder / "tokens").write_text(f"ada {TOKEN}\n")


def start_servers(folder, stack, goes_silent):
    """With `goes_silent`, the killed daemon's address still accepts connections."""

    def daemon(name, *flags):
        (folder / name).mkdir()
        return stack.enter_context(Daemon(folder / name, *flags))

    write_secrets(folder)
    tls = ["--tls-cert", folder / "daemon.pem", "--tls-key", folder / "daemon.key"]
    direct = stack.enter_context(Relay(None))
    servers = SimpleNamespace(
        main=daemon("main"),
        second=daemon("second"),
        doomed=daemon("doomed"),
        finisher=daemon("finisher"),
        guarded=daemon("guarded", *tls, "--token-file", folder / "tokens"),
        mutual=daemon(
            "mutual", *tls, "--tls-client-ca", folder / "ca.pem", "--advertise", direct.address
        ),
        direct=direct,
    )
    direct.target = servers.mutual.address
    servers.proxy = stack.enter_context(nginx(folder, [servers.main]))
    # The first cuts break uploads, and the later ones a download that has given some rows.
    limits = [100_000, 100_000, 5_000_000]
    servers.cutting = stack.enter_context(
        Relay(servers.main.address, lambda cuts: limits[cuts] if cuts < 3 else math.inf)
    )
    listening = stack.enter_context(ExitStack())
    servers.killing = listening.enter_context(Relay(servers.doomed.address))

    def kill_during_upload(passed):
        if passed > 100_000:
            kill(servers.doomed)
            if not goes_silent:
                listening.close()

    servers.killing.observe = kill_during_upload

    watching = stack.enter_context(ExitStack())
    servers.late = watching.enter_context(Relay(servers.finisher.address))
    client = stack.enter_context(ballast.connect(servers.finisher.address, retry_seconds=0))

    def kill_once_its_job_is_done(passed):
        with suppress(ballast.UnavailableError):
            if any(job.HasField("end_time") for job in client.jobs()):
                kill(servers.finisher)
                watching.close()

    servers.late.observe = kill_once_its_job_is_done
    return servers


def cases(folder, servers):
    """Gives the cases by name. `jvm` holds the params in which the JVM's run differs."""

    def case(stage, table, jvm=None, error=None, **params):
        params = {"server": servers.main.address} | params
        made = {"stage": stage, "table": table, "params": params}
        return made | {"jvm": jvm or {}} | ({"error": error} if error else {})

    def sampler(table="plain", **rest):
        # Finding the role of `id` takes a query, which the table `mixed` is enough to test.
        roles = {"identifierCols": ["id"]} if table == "plain" else {}
        return case("Oversampler", table, **roles, **rest)

    def secure(daemon, **files):
        paths = {param: str(folder / name) for param, name in files.items()}
        return {"server": daemon.address.replace("127.0.0.1", "localhost")} | paths

    guarded, mutual = servers.guarded, servers.mutual
    two = f"{servers.main.address},{servers.second.address}"
    three = {"server": f"{two},{servers.killing.address}", "numShares": 3}
    late = three | {"server": f"{two},{servers.late.address}"}
    new_rows = {"syntheticOnly": True}
    return {
        "mixed": sampler("mixed", labelCol="KIND", k=3),
        "vectors": sampler("sparse", counts={"1": 90}, seed=-1, lineage=True, rowNumberCol="id"),
        "cleaned": sampler(method="borderline1", clean="tomek", ratio=0.8, numPartitions=3),
        "balanced": sampler(ratio=0.1),
        "groups": sampler(
            "mixed", carryCols=["id", "count"], labelCol="kind", groupCol="site", k=2, server=two
        ),
        "new-rows": sampler(**new_rows),
        "large": sampler(
            "large", **new_rows, numPartitions=1, jvm={"server": servers.cutting.address}
        ),
        "shares": sampler("large", **new_rows, ratio=0.2, jvm=three),
        "shares-late": sampler("large", **new_rows, ratio=0.2, jvm=late),
        "proxy": sampler(
            "large",
            **new_rows,
            method="random",
            shrinkage=0.5,
            ratio=0.1,
            jvm={"server": servers.proxy},
        ),
        "private": sampler(**new_rows, jvm={"server": ""}),
        "token": sampler(**new_rows, jvm=secure(guarded, tlsCa="ca.pem")),
        "mutual-rsa": sampler(
            **new_rows, jvm=secure(mutual, tlsCa="ca.pem", tlsCert="rsa.pem", tlsKey="rsa.old")
        ),
        "mutual-ec": sampler(
            **new_rows, jvm=secure(mutual, tlsCa="ca.pem", tlsCert="ec.pem", tlsKey="ec.old")
        ),
        "smogn": case(
            "Oversampler", "arrays", method="smogn", labelCol="target", relevance={"5": 0, "14": 1}
        ),
        "labels": case("Oversampler", "tagged", labelCols=["rare", "usual"]),
        "thinned": case("Undersampler", "mixed", labelCol="KIND", ratio=0.8, seed=-3),
        "thinned-large": case("Undersampler", "large", counts={"0": 500, "1": 400}),
        "thinned-events": case("Undersampler", "events"),
        "nearmiss": case("Undersampler", "dense", method="nearmiss", numPartitions=1),
        "binary": case("SVC", "dense", probability=True, oversample="smote", k=3),
        "classes": case("SVC", "holes", probability=True, kernel="polynomial"),
        "sparse": case("SVC", "sparse", balanced=True, predictionCol="guess"),
        "linear": case("SVC", "sparse", kernel="linear", rawPredictionCol=""),
        "sigmoid": case("SVC", "arrays", kernel="sigmoid", gamma=0.05, nu=0.2),
        "regression": case("SVR", "arrays", labelCol="target", nu=0.4),
        "on-daemon": case("SVC", "holes", probability=True, scoreOn="daemon"),
        "wrong-token": sampler(
            **secure(guarded, tlsCa="ca.pem", tokenFile="wrong"), error="UnauthenticatedException"
        ),
        "wrong-authority": sampler(
            **secure(guarded, tlsCa="rsa.pem"), error="UnavailableException: .*certif.* TLS"
        ),
        "no-certificate": sampler(**secure(mutual, tlsCa="ca.pem"), error="UnavailableException"),
        "no-daemon": sampler(
            server=free_addresses(1)[0], error="UnavailableException: cannot reach .*refused"
        ),
        "no-column": sampler(carryCols=["z"], error="InvalidInputException: carryCols is 'z'"),
        "no-choice": sampler(method="smoke", error="Invalid.*method cannot be 'smoke'.*adasyn"),
        "spelling": sampler(lineage=True, error="InvalidInputException: [^`]*rowNumberCol"),
        "unlabelled": sampler("unlabelled", error="InvalidInputException: .*NaN in 2 rows"),
        "ragged": case("SVC", "ragged", error="InvalidInputException: .*in size, from 1 to 2"),
        "job-fails": case(
            "SVC", "dense", maxIter=1, error="PreconditionException: .*limit of 1 step"
        ),
    }
