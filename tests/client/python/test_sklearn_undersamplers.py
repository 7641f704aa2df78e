"""The undersamplers against imbalanced-learn's, and the samplers that it lacks."""

import ballast.sklearn
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from imblearn import under_sampling
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from tables import customers

pytestmark = pytest.mark.filterwarnings("ignore")


def three_classes():
    x, y = make_classification(
        900, 6, n_informative=4, n_classes=3, weights=[0.25, 0.1, 0.65], flip_y=0.1, random_state=0
    )
    return x, np.array([10, 11, 9])[y]


@pytest.mark.parametrize("layout", [np.asarray, lambda x: sparse.csr_array(x * (x > -0.5))])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("NearMiss", {}),
        ("NearMiss", {"version": 2}),
        ("NearMiss", {"version": 3}),
        ("NearMiss", {"version": 2, "n_neighbors": NearestNeighbors(n_neighbors=7)}),
        ("NearMiss", {"version": 3, "n_neighbors": 2, "n_neighbors_ver3": 1}),
        ("NearMiss", {"sampling_strategy": {9: 200, 11: 40}, "n_neighbors": 5}),
        ("TomekLinks", {}),
        ("TomekLinks", {"sampling_strategy": "all"}),
        ("EditedNearestNeighbours", {}),
        ("EditedNearestNeighbours", {"kind_sel": "mode", "sampling_strategy": "all"}),
        ("EditedNearestNeighbours", {"kind_sel": "mode", "n_neighbors": 6}),
        (
            "EditedNearestNeighbours",
            {"sampling_strategy": [11], "n_neighbors": NearestNeighbors()},
        ),
    ],
)
def test_the_same_rows_are_kept_as_by_imbalanced_learn(server, layout, name, parameters):
    x, y = three_classes()
    x = layout(x)
    theirs = getattr(under_sampling, name)(**parameters)
    _, their_labels = theirs.fit_resample(x, y)
    ours = getattr(ballast.sklearn, name)(**parameters, server=server.address)
    rows, labels = ours.fit_resample(x, y)
    order = np.sort if name == "NearMiss" else np.asarray
    assert order(ours.sample_indices_).tolist() == order(theirs.sample_indices_).tolist()
    assert len(labels) < len(y)
    assert labels.tolist() == their_labels.tolist()
    assert (rows != x[ours.sample_indices_]).sum() == 0


def test_the_farthest_rows_are_found_far_from_the_origin(server):
    x, y = three_classes()
    ours = ballast.sklearn.NearMiss(version=2, server=server.address)
    ours.fit_resample(x + 1e8, y)
    theirs = under_sampling.NearMiss(version=2)
    theirs.fit_resample(x + 1e8 - 1e8, y)
    assert sorted(ours.sample_indices_) == sorted(theirs.sample_indices_)


def test_a_row_is_not_its_own_neighbour_among_copies(server):
    x, y = three_classes()
    x = x[:, :4].round()
    squares = ((x[:, None] - x) ** 2).sum(axis=2)
    np.fill_diagonal(squares, np.inf)
    nearest = squares.argmin(axis=1)
    linked = (nearest[nearest] == np.arange(len(y))) & (y[nearest] != y)
    assert (squares.min(axis=1)[linked] == 0).any()
    sampler = ballast.sklearn.TomekLinks(sampling_strategy="all", server=server.address)
    sampler.fit_resample(x, y)
    assert sampler.sample_indices_.tolist() == np.flatnonzero(~linked).tolist()


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("strategy", ["auto", 0.4, {"leave": 10}])
def test_random_undersampling_of_a_frame(server, strategy, replacement):
    frame = customers().set_axis(range(1000, 1230))
    x, y = frame.drop(columns="churn"), frame.churn
    parameters = {"sampling_strategy": strategy, "random_state": 3, "replacement": replacement}
    sampler = ballast.sklearn.RandomUnderSampler(**parameters, server=server.address)
    rows, labels = sampler.fit_resample(x, y)
    their_rows, theirs = under_sampling.RandomUnderSampler(**parameters).fit_resample(x, y)
    assert labels.tolist() == theirs.tolist()
    pd.testing.assert_frame_equal(rows, x.iloc[sampler.sample_indices_])
    assert rows.equals(their_rows) if replacement else rows.index.is_unique
    assert clone(sampler).fit_resample(x, y)[0].equals(rows)


@pytest.mark.parametrize("method", ["random", "nearmiss", "enn"])
def test_the_client_reads_any_range(client, method):
    frame = customers()
    with client.undersample(frame, method=method) as job:
        whole = job.result()
        assert whole.reset_index(drop=True).equals(
            frame[frame.customer_id.isin(whole.customer_id)].reset_index(drop=True)
        )
        for begin, end in [(0, 1), (17, 43), (len(whole) - 1, len(whole))]:
            part = pa.Table.from_batches(job.batches(begin, end))
            assert part["customer_id"].to_pylist() == whole.customer_id[begin:end].tolist()


def test_the_client_gives_a_matrixs_rows_or_their_numbers(client):
    x, y = three_classes()
    rows, labels = client.undersample(x, y, method="tomek").result()
    numbers = client.undersample(x, y, method="tomek", row_numbers_only=True).result()
    kept = np.array(numbers["ballast_row"])
    assert len(kept) < len(y)
    assert (rows == x[kept]).all()
    assert (labels == y[kept]).all()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_smogn_grows_the_rare_targets(server, layout):
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 3))
    y = np.where(x[:, 0] > 1.2, np.exp(x[:, 0] + x[:, 1]), 0)
    sampler = ballast.sklearn.SMOGN(random_state=0, server=server.address)
    rows, targets = sampler.fit_resample(layout(x), y)
    assert type(rows) is type(layout(x))
    assert (sparse.csr_array(rows).toarray()[:500] == x).all()
    assert (targets[:500] == y).all()
    assert (targets > 0).sum() == (targets == 0).sum() == (y == 0).sum()

    def error_on_rare(model):
        return np.abs(model.fit(layout(x), y).predict(layout(x)) - y)[y > 0].mean()

    assert error_on_rare(make_pipeline(clone(sampler), Ridge())) < error_on_rare(Ridge())


def test_smogn_takes_a_frame_with_categories_and_its_own_options(server):
    frame = customers(400, 40)
    x, y = frame[["spend", "months", "plan"]].astype({"plan": "category"}), frame.calls
    sampler = ballast.sklearn.SMOGN(
        relevance={1: 0, 2.0: 1},
        relevance_threshold=0.5,
        keep_common=0.5,
        sampling_strategy={"high": 100},
        server=server.address,
    )
    rows, targets = sampler.fit_resample(x, y)
    assert rows.dtypes.equals(x.dtypes)
    assert rows.index.equals(targets.index)
    assert targets.name == "calls"
    assert ((targets < 1.5).sum(), (targets >= 1.5).sum()) == (((y < 1.5).sum() + 1) // 2, 100)
    with pytest.raises(ValueError, match="sampling_strategy must be"):
        sampler.set_params(sampling_strategy="minority").fit_resample(x, y)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_mlsmote_doubles_the_rows_of_each_rare_label(server, layout):
    x, y = make_multilabel_classification(400, 8, n_classes=6, random_state=1)
    counts = y.sum(axis=0)
    (present,) = counts.nonzero()
    ratios = counts.max() / counts[present]
    rare = present[ratios > ratios.mean()]
    assert 0 < len(rare) < len(present) < 6
    sampler = ballast.sklearn.MLSMOTE(random_state=0, server=server.address)
    rows, labels = sampler.fit_resample(layout(x), layout(y))
    assert type(rows) is type(labels) is type(layout(y))
    labels = sparse.csr_array(labels).toarray()
    assert (labels[:400] == y).all()
    assert rows.shape == (400 + counts[rare].sum(), 8)
    assert labels[np.arange(400, len(labels)), np.repeat(rare, counts[rare])].all()

    sampler.set_params(sampling_strategy={0: counts[0] + 7})
    assert sampler.fit_resample(layout(x), layout(y))[1].shape == (407, 6)
    with pytest.raises(ValueError, match="only 0 and 1"):
        sampler.fit_resample(layout(x), layout(2 * y))


def test_mlsmote_says_what_is_wrong_with_the_labels(server):
    x = np.arange(20.0).reshape(10, 2)
    y = pd.DataFrame({"often": [1, 0] * 5, "never": 0})
    sampler = ballast.sklearn.MLSMOTE(sampling_strategy={"never": 5}, server=server.address)
    with pytest.raises(ValueError, match="no row has the label 'never'"):
        sampler.fit_resample(x, y)
    with pytest.raises(ValueError, match="a column for each label"):
        sampler.fit_resample(x, y.often)
