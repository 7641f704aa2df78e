"""What each Python route does by default with unequal scales, one-hot columns and codes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ballast.sklearn import SMOTE
from ballast.spark import SVR, Oversampler
from frames import assert_same_rows, frame_of, vectors_of

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "spark-1"
ROWS = 300
ONE_HOT = ["a", "b", "c"]


@pytest.fixture(scope="module")
def table():
    """Only x tells the classes apart: the minority lies on both sides of the majority."""
    random = np.random.default_rng(0)
    label = (np.arange(ROWS) % 3 == 0).astype(int)
    columns = {
        "income": random.normal(0, 1e4, ROWS),
        "x": random.choice([-3, 3], ROWS) * label + random.normal(0, 0.3, ROWS),
        "days": np.where(random.random(ROWS) < 0.8, 999.0, random.integers(0, 30, ROWS)),
    }
    one_hot = dict(zip(ONE_HOT, np.eye(3)[random.integers(0, 3, ROWS)].T, strict=True))
    return pd.DataFrame(columns | one_hot | {"label": label})


def are_possible(rows):
    is_one_hot = np.sort(rows[ONE_HOT]) == [0, 0, 1]
    return is_one_hot.all() and rows.days.isin([999, *range(30)]).all()


def share_among_the_majority(rows):
    return (rows.x[ROWS:].abs() < 1).mean()


def test_a_frame_is_standardised_and_a_matrix_is_not(client, table):
    rows = client.oversample(table).result()
    assert are_possible(rows)
    assert share_among_the_majority(rows) < 0.05

    features = table.drop(columns="label")
    with pytest.warns(UserWarning, match="dominates"):
        matrix, _ = client.oversample(features.to_numpy(), table.label.to_numpy()).result()
    rows = pd.DataFrame(matrix, columns=features.columns)
    assert are_possible(rows)
    assert share_among_the_majority(rows) > 0.1


def test_sklearn_interpolates_as_imbalanced_learn_does(server, table):
    sampler = SMOTE(random_state=0, server=server.address)
    with pytest.warns(UserWarning, match="dominates"):
        rows, _ = sampler.fit_resample(table.iloc[:, :-1], table.label)
    assert (rows.a % 1 != 0).any()
    assert share_among_the_majority(rows) > 0.1


def test_spark_gives_the_whole_tables_rows_from_the_growing_class(spark, client, server, table):
    balanced = Oversampler(server=server.address).transform(frame_of(spark, table))
    assert_same_rows(balanced, client.oversample(table).result())


def test_spark_keeps_the_one_hot_elements_of_vectors(spark, server, table):
    features = table[["x", "days", *ONE_HOT]]
    oversampler = Oversampler(server=server.address, scaling="standard", syntheticOnly=True)
    made = oversampler.transform(vectors_of(spark, features.to_numpy(), table.label)).collect()
    assert len(made) == 100
    rows = pd.DataFrame([row.features.toArray() for row in made], columns=features.columns)
    assert are_possible(rows)


@pytest.mark.usefixtures("spark")
def test_a_saved_stage_of_format_1_keeps_its_defaults(tmp_path):
    def params(path):
        stage = Oversampler.load(str(path))
        return stage.getScaling(), stage.getValues(), stage.getTies(), stage.getAllowEmptyClass()

    saved = FORMAT_1 / "oversampler"
    assert params(saved) == ("none", "any", "first", True)
    Oversampler.load(str(saved)).save(str(tmp_path / "again"))
    assert params(tmp_path / "again") == params(saved)
    Oversampler().save(str(tmp_path / "new"))
    assert params(tmp_path / "new") == (None, None, None, None)

    regressor = SVR.load(str(FORMAT_1 / "svr"))
    assert (regressor.getC(), regressor.getEpsilon(), regressor.getTol()) == (1, 0.1, 0.001)
