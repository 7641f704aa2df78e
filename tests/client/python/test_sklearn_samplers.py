"""The samplers, beside imbalanced-learn's."""

from collections import Counter

import ballast
import numpy as np
import pandas as pd
import pytest
from ballast.sklearn import (
    SMOTE,
    SMOTEENN,
    SMOTEN,
    SMOTENC,
    SVMSMOTE,
    KMeansSMOTE,
    RandomOverSampler,
    SMOTETomek,
)
from faults import metric
from imblearn import combine, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.cluster import Birch
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestNeighbors

X, CODES = make_classification(
    300, 5, n_informative=4, n_redundant=0, n_classes=3, weights=[0.1, 0.7], random_state=0
)
Y = np.array(["z", "m", "a"])[CODES]


@pytest.mark.parametrize("name", ["SMOTE", "BorderlineSMOTE", "SVMSMOTE", "RandomOverSampler"])
@pytest.mark.parametrize("strategy", ["auto", "minority", {"a": 99, "z": 40}])
def test_the_labels_are_imbalanced_learns_row_for_row(name, strategy):
    options = {"sampling_strategy": strategy, "random_state": 0}
    rows, labels = getattr(ballast.sklearn, name)(**options).fit_resample(X, Y)
    np.testing.assert_array_equal(labels, over_sampling.SMOTE(**options).fit_resample(X, Y)[1])
    np.testing.assert_array_equal(rows[: len(X)], X)


def test_smote_steps_toward_one_of_k_unscaled_neighbours():
    wide = X * [1, 10, 100, 1, 1]
    rows, labels = SMOTE(k_neighbors=NearestNeighbors(n_neighbors=3)).fit_resample(wide, Y)
    members = wide[Y == "z"]
    nearest = NearestNeighbors(n_neighbors=2).fit(members).kneighbors(return_distance=False)
    starts, ends = np.repeat(members, 2, axis=0), members[nearest.ravel()]
    for row in rows[len(X) :][labels[len(X) :] == "z"]:
        detours = sum(np.linalg.norm(row - end, axis=1) for end in (starts, ends))
        assert np.isclose(detours, np.linalg.norm(starts - ends, axis=1), 0, 1e-9).any()


def test_random_state_is_scikit_learns():
    def rows(random_state):
        return SMOTE(random_state=random_state).fit_resample(X, Y)[0].tobytes()

    shared = np.random.RandomState(0)
    assert rows(1) == rows(1)
    assert len({rows(state) for state in (1, 2, None, None, shared, shared)}) == 6


def test_only_the_growing_classes_travel(server):
    before = metric(server, "ballast_rows_read_total")
    SMOTE(sampling_strategy="minority", server=server.address).fit_resample(X, Y)
    assert metric(server, "ballast_rows_read_total") - before == Counter(Y)["z"]


def test_integer_columns_are_rounded_and_no_name_makes_an_identifier():
    frame = pd.DataFrame({"id": [16, 20, 0, 1, 2], "x": [0.5, 1.5, 9, 9, 9]})
    sampler = SMOTE(sampling_strategy={1: 5000}, k_neighbors=1, random_state=0)
    rows, _ = sampler.fit_resample(frame, [1, 1, 0, 0, 0])
    assert rows.dtypes.equals(frame.dtypes)
    assert rows.id[5:].mean() == pytest.approx(18, abs=0.1)


def mixed():
    """Row 0 is alone among its class with its colour, so no vote can give that colour."""
    frame = pd.DataFrame({"colour": "red", "x": X[:, 0], "code": 7, "count": np.arange(300)})
    frame.loc[Y != "z", ["colour", "code"]] = "blue", 3
    frame.loc[np.flatnonzero(Y == "z")[0], "colour"] = "green"
    return frame


@pytest.mark.parametrize("form", ["names", "auto", "mask", "objects"])
def test_smotenc_votes(form):
    frame = mixed()
    data, columns = {
        "names": (frame, ["colour", "code"]),
        "auto": (frame.astype({"colour": "category", "code": "category"}), "auto"),
        "mask": (frame, [True, False, True, False]),
        "objects": (frame.to_numpy(), [2, 0]),
    }[form]
    rows, labels = SMOTENC(columns, random_state=0).fit_resample(data, Y)
    assert type(rows) is type(data)
    assert form == "objects" or rows.dtypes.equals(data.dtypes)
    new = pd.DataFrame(rows, columns=frame.columns)[300:]
    assert set(zip(labels[300:], new.colour, new.code, strict=True)) == {
        ("z", "red", 7),
        ("a", "blue", 3),
    }
    assert not new.x.isin(frame.x).any()


def test_smotenc_gives_sparse_rows_the_dense_ones_values():
    dense = np.column_stack([X[:, 0], X[:, 1] > 0, X[:, 2].clip(0)])
    expected, _ = SMOTENC([1], random_state=0).fit_resample(dense, Y)
    rows, _ = SMOTENC([1], random_state=0).fit_resample(sparse.csc_matrix(dense), Y)
    assert rows.format == "csc"
    np.testing.assert_array_equal(rows.toarray(), expected)
    assert set(expected[:, 1]) == {0, 1}


def test_smoten_votes():
    rows, labels = SMOTEN(random_state=0).fit_resample(mixed()[["colour"]], Y)
    assert set(zip(labels[300:], rows.colour[300:], strict=True)) == {("z", "red"), ("a", "blue")}


def test_random_names_the_rows_that_it_copied_and_shrinks_by_class():
    sampler = RandomOverSampler(random_state=0)
    rows, labels = sampler.fit_resample(mixed(), Y)
    assert rows.equals(mixed().iloc[sampler.sample_indices_].reset_index(drop=True))
    np.testing.assert_array_equal(labels, Y[sampler.sample_indices_])
    rows, labels = sampler.set_params(shrinkage={"a": 0, "z": 1}).fit_resample(X, Y)
    moved = (rows != X[sampler.sample_indices_]).any(axis=1)
    np.testing.assert_array_equal(moved[300:], labels[300:] == "z")


@pytest.mark.parametrize(
    ("kind", "name", "cleaner"),
    [
        (SMOTEENN, "enn", under_sampling.EditedNearestNeighbours(sampling_strategy="all")),
        (SMOTETomek, "tomek", under_sampling.TomekLinks(sampling_strategy="all")),
    ],
)
def test_the_daemon_cleans_as_imbalanced_learn_does(kind, name, cleaner):
    def outcome(**options):
        rows, labels = kind(random_state=0, **options).fit_resample(X, Y)
        return sorted(zip(labels, map(tuple, rows), strict=True))

    assert outcome() == outcome(**{name: cleaner})
    assert len(outcome()) < 3 * Counter(Y)["m"]


@pytest.mark.parametrize("kind", [SMOTEENN, SMOTETomek])
@pytest.mark.parametrize(
    "smote",
    [
        SMOTENC([1], random_state=0),
        over_sampling.SMOTENC([1], random_state=0),
        over_sampling.SMOTE(k_neighbors=2, random_state=0),
    ],
    ids=str,
)
def test_cleaning_follows_the_oversampler_that_is_given(kind, smote):
    coded = np.column_stack([X[:, 0], np.arange(300) % 3 * 10, X[:, 1]])
    rows, labels = kind(smote=smote).fit_resample(coded, Y)
    same = SMOTE(**smote.get_params()) if type(smote) is over_sampling.SMOTE else smote
    expected = getattr(combine, kind.__name__)(smote=same).fit_resample(coded, Y)
    assert sorted(zip(labels, rows.tolist(), strict=True)) == sorted(
        zip(expected[1], expected[0].tolist(), strict=True)
    )


def test_a_pipeline_resamples_within_each_fold():
    pipeline = make_pipeline(SMOTE(random_state=0), LogisticRegression())
    recalls = [
        cross_val_score(one, X, Y == "z", scoring="recall", cv=3).mean()
        for one in (pipeline, LogisticRegression())
    ]
    assert recalls[0] > recalls[1] + 0.2


@pytest.mark.parametrize(
    ("sampler", "data", "message"),
    [
        (SMOTE(), np.where(X > 3, np.nan, X), "NaN"),
        (SMOTENC([0]), mixed().assign(x=np.nan), "NaN"),
        (SMOTENC([0, 1, 2, 3]), mixed(), "numerical and categorical"),
        (SMOTE(k_neighbors=NearestNeighbors(metric="cosine")), X, "Euclidean"),
        (SMOTE(k_neighbors=NearestNeighbors(metric_params={"w": X[0] ** 2})), X, "Euclidean"),
        (KMeansSMOTE(kmeans_estimator=Birch()), X, "must be a number, a KMeans"),
        (SVMSMOTE(out_step=0.1), X, "out_step must be left at 0.5"),
        (RandomOverSampler(shrinkage={"a": 1}), X, "no factor"),
    ],
)
def test_what_cannot_be_done_is_refused(sampler, data, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(data, Y)
