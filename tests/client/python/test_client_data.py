"""Each kind of data goes in, and comes back as the same kind."""

import datetime
import decimal
import lzma
import pickle
import struct

import ballast
import google_crc32c
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Ballast
from scipy import sparse
from tables import TABLE_LOGS, blobs, customers, write_logged_table


def matrix():
    frame = blobs()
    return frame.drop(columns="label").to_numpy(), frame.label.to_numpy()


def test_a_frame_gets_the_rows_that_the_command_writes(client, tmp_path):
    frame = customers()
    frame.to_parquet(tmp_path / "in.parquet")
    flags = ["--method", "adasyn", "-k", 3, "--seed", 7, "--ratio", 0.5, "--scale", "minmax"]
    Ballast(tmp_path, tmp_path).run("oversample", "in.parquet", "-o", "out.parquet", *flags)
    job = client.oversample(frame, method="adasyn", k=3, seed=7, ratio=0.5, scaling="minmax")
    pd.testing.assert_frame_equal(job.result(), pd.read_parquet(tmp_path / "out.parquet"))
    assert (job.state, job.summary.rows_added, job.info.device) == ("succeeded", 70, "cpu")


def test_a_frame_keeps_its_names_and_types(client):
    rows = np.arange(30)
    frame = pd.DataFrame(
        {
            "id": rows + 2**60,
            7: rows.astype(np.float32),
            "small": rows.astype(np.uint8),
            "maybe": pd.array([None, *rows[1:]], "Int32"),
            "size": pd.Categorical(np.where(rows % 3, "s", "l"), ["s", "m", "l"], ordered=True),
            "zip": pd.Categorical(rows % 4 * 1000),
            "flag": rows % 2 == 0,
            "thin": pd.arrays.SparseArray(rows % 2 * 1.5, fill_value=0),
            "when": pd.date_range("2020-01-01", periods=30, tz="Europe/Paris"),
            "day": [datetime.date(2020, 1, 1)] * 30,
            "price": [decimal.Decimal(int(row)) / 4 for row in rows],
            "label": np.where(rows < 22, "common", "rare"),
        },
        index=rows[::-1],
    )
    balanced = client.oversample(frame).result()
    expected = frame.reset_index(drop=True).astype({"id": "Int64"})
    pd.testing.assert_frame_equal(balanced[:30], expected)
    assert balanced.id[30:].isna().all()
    assert balanced.label.value_counts().tolist() == [22, 22]


def test_a_frame_and_its_labels_come_back_apart(client):
    frame = customers()
    rows, labels = client.oversample(
        frame.drop(columns="churn"), frame.churn, lineage=True
    ).result()
    assert labels.name == "churn"
    assert labels.value_counts().tolist() == [200, 200]
    assert (frame.churn[rows.ballast_base.dropna()] == "leave").all()
    assert rows.ballast_synthetic.sum() == 170


def test_an_arrow_table_keeps_its_schema(client):
    table = pa.Table.from_pandas(blobs(), preserve_index=False).replace_schema_metadata()
    balanced = client.oversample(table).result()
    assert balanced.slice(0, 230).equals(table)
    assert client.oversample(table.to_reader()).result().equals(balanced)
    nothing = client.oversample(table, ratio=0.01, synthetic_only=True).result()
    assert (nothing.num_rows, nothing.schema) == (0, table.schema)


@pytest.mark.parametrize("dtype", ["f8", "f4", ">f8", "i2", "?"])
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_keeps_its_type(client, dtype, order):
    x, y = matrix()
    x = np.asarray(x.clip(0) * 10, dtype, order=order)
    rows, labels = client.oversample(x, np.array(["no", "yes"])[y]).result()
    assert (rows.shape, rows.dtype) == ((400, 4), x.dtype.newbyteorder("="))
    np.testing.assert_array_equal(rows[:230], x)
    assert (labels[230:] == "yes").all()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_gets_the_dense_ones_rows(client, kind):
    x, y = matrix()
    x = np.pad(x.clip(0), [(0, 0), (0, 3)])
    rows, _ = client.oversample(kind(x), y).result()
    assert type(rows) is kind
    np.testing.assert_array_equal(rows.toarray(), client.oversample(x, y).result()[0])


def test_a_table_of_many_parts_stays_in_order(client):
    rows = np.arange(5_000_000)
    table = pa.table({"x": rows, "label": rows % 500_000 == 0})
    job = client.oversample(table, counts={True: 11})
    assert job.result().slice(0, len(rows)).equals(table)
    (batch,) = job.batches(4_000_000, 4_000_003)
    assert batch["x"].to_pylist() == [4_000_000, 4_000_001, 4_000_002]


def test_files_folders_and_uris(client, server, tmp_path):
    frame = blobs()
    frame.to_csv(tmp_path / "in.csv", index=False, sep=";")
    frame.to_parquet(tmp_path / "parts", partition_cols=["label"])
    (tmp_path / "parts" / "_SUCCESS").write_text("done")
    frame.to_parquet(server.allowed / "in.parquet")

    client.oversample(tmp_path / "in.csv").save(tmp_path / "out.csv.xz")
    text = lzma.decompress((tmp_path / "out.csv.xz").read_bytes())
    assert text.startswith((tmp_path / "in.csv").read_bytes())
    assert text.count(b"\n") == 401
    assert client.oversample(str(tmp_path / "parts")).result().num_rows == 400
    source, output = ((server.allowed / name).as_uri() for name in ("in.parquet", "out.parquet"))
    assert client.oversample(source, output=output).result() == output
    assert pq.read_metadata(server.allowed / "out.parquet").num_rows == 400

    summary = client.inspect(tmp_path / "in.csv", read={"text_columns": "x0"}).result()
    assert (summary.rows, summary.columns[0].type, summary.label) == (230, "string", "label")


def test_a_model_predicts_each_kind_and_outlives_its_daemon(client, tmp_path):
    frame = customers().set_index(np.arange(230) * 2)
    with ballast.local() as private:
        job = private.train(frame, label="churn", balanced=True)
        model = pickle.loads(pickle.dumps(job.result()))
        job.save(tmp_path / "saved.model")
    assert bytes(ballast.Model.load(tmp_path / "saved.model")) == bytes(model)
    predicted = client.predict(model, frame, decision_values=True).result()
    assert (predicted.prediction == frame.churn).mean() > 0.9
    from_file = client.predict(tmp_path / "saved.model", pa.table(frame)).result()
    assert from_file["prediction"].to_pylist() == predicted.prediction.tolist()

    x, y = matrix()
    model = client.train(x, y).result()
    assert (client.predict(model, x).result() == y).mean() > 0.9
    records = client.predict(model, sparse.csr_array(x), decision_values=True).result()
    np.testing.assert_array_equal(records.decision > 0, records.prediction == 1)


def test_a_model_in_parts_is_read_whole(client):
    x, y = matrix()
    model = client.train(x, y).result()
    first, second = type(model.message)(), type(model.message)()
    first.CopyFrom(model.message)
    first.further_parts = 1
    second.support_vectors.MergeFrom(first.support_vectors)
    for values in (first.support_vectors.float_values, first.support_vectors.double_values):
        del values[5:]
    for values in (second.support_vectors.float_values, second.support_vectors.double_values):
        del values[:5]
    bodies = [part.SerializeToString() for part in (first, second)]
    parts = [struct.pack("<IIQ", 2, google_crc32c.value(body), len(body)) + body for body in bodies]
    split = ballast.Model(bytes(model)[:8] + b"".join(parts))

    assert split.message.support_vectors == model.message.support_vectors
    np.testing.assert_array_equal(*(client.predict(each, x).result() for each in (split, model)))
    with pytest.raises(ballast.InvalidInputError, match="truncated or damaged"):
        _ = ballast.Model(bytes(model)[:8] + parts[0]).message


def test_a_damaged_model_is_refused(client):
    contents = bytes(client.train(blobs()).result())
    for damaged, message in [
        (contents[:-1], "truncated or damaged"),
        (contents[:-1] + bytes([contents[-1] ^ 1]), "truncated or damaged"),
        (contents[:8] + b"\x09" + contents[9:], "format 9"),
        (b"svm_type c_svc", "not an uncompressed Ballast model"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=message):
            _ = ballast.Model(damaged).message


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([blobs()], {"label": "churn"}, ballast.InvalidInputError, "no label column 'churn'"),
        ([blobs()], {"method": "smite"}, ballast.InvalidInputError, "one of smote, random"),
        ([blobs()], {"k": 2.5}, ballast.InvalidInputError, "k cannot be 2.5"),
        ([blobs()], {"k": 0}, ballast.InvalidInputError, "k must be from 1"),
        ([blobs(9, 0)], {}, ballast.InvalidInputError, "a size with counts=$"),
        ([blobs()], {"neighbours": 3}, TypeError, "no option 'neighbours'"),
        ([blobs()], {"device": "cuda:99"}, ballast.PreconditionError, "cuda"),
        ([blobs()[:0]], {}, ballast.InvalidInputError, "no rows"),
        ([blobs().assign(x0=[1, "a"] * 115)], {}, ballast.InvalidInputError, "column 'x0'"),
        ([np.zeros(5), np.zeros(5)], {}, ballast.InvalidInputError, "two dimensions"),
        ([np.zeros((5, 2)), np.zeros(4)], {}, ballast.InvalidInputError, "there are 5 rows"),
        (["absent.csv"], {}, ballast.NotFoundError, "absent.csv"),
    ],
)
def test_bad_input_gets_a_typed_error(client, arguments, options, error, message):
    with pytest.raises(error, match=message):
        client.oversample(*arguments, **options).result()


def test_a_uri_outside_what_the_daemon_allows_is_denied(client, tmp_path):
    blobs().to_csv(tmp_path / "in.csv")
    with pytest.raises(ballast.PermissionDeniedError):
        client.oversample((tmp_path / "in.csv").as_uri())


@pytest.mark.parametrize("kind", TABLE_LOGS)
def test_the_files_of_a_table_with_a_log_are_not_uploaded(client, tmp_path, kind):
    part = write_logged_table(tmp_path / "sales", kind)
    for path in (tmp_path, tmp_path / "sales", part.parent, part):
        with pytest.raises(ballast.InvalidInputError, match=f"sales is .*{kind}"):
            client.oversample(path)
