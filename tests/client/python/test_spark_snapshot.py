"""Inputs that give other rows each time they are computed, and the freeing of their stored rows."""

import gc
import uuid

import ballast
import numpy as np
import pyarrow as pa
import pytest
from ballast.spark import SVC, Oversampled, Oversampler
from ballast.spark._versions import is_connect
from harness import wait_until
from pyspark.ml import Estimator, Pipeline, Transformer
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import functions as sql


@pytest.fixture
def changing(spark, tmp_path):
    """Its values are new each time, and each time leaves a file. Its classes keep their sizes."""

    def draw(batches):
        (tmp_path / uuid.uuid4().hex).touch()
        random = np.random.default_rng()
        for batch in batches:
            rows = batch["id"].to_numpy()
            x, z = random.normal(size=(2, len(rows)))
            yield pa.record_batch({"row": rows, "x": x, "z": z, "label": rows % 5 == 0})

    return spark.range(0, 100, 1, 1).mapInArrow(draw, "row long, x double, z double, label boolean")


def assert_made_from_its_originals(table):
    x = table[~table.ballast_synthetic].set_index("row").x
    new = table[table.ballast_synthetic]
    assert (len(x), len(new)) == (100, 60)
    base, neighbor = x[new.ballast_base].to_numpy(), x[new.ballast_neighbor].to_numpy()
    np.testing.assert_allclose(new.x, base + new.ballast_step * (neighbor - base), atol=1e-12)


@pytest.mark.parametrize("method", ["smote", "adasyn"])
def test_new_rows_are_made_from_the_originals_beside_them(changing, server, tmp_path, method):
    oversampler = Oversampler(server=server.address, lineage=True, rowNumberCol="row")
    balanced = oversampler.setMethod(method).transform(changing)
    gc.collect()
    assert_made_from_its_originals(first := balanced.toPandas())
    assert balanced.toPandas().equals(first)
    assert len(list(tmp_path.iterdir())) == 1


class Collector(Estimator):
    """Its model holds the rows that it was fitted on."""

    class Model(Transformer):
        def _transform(self, dataset):
            return dataset

    def _fit(self, dataset):
        model = self.Model()
        model.table = dataset.toPandas()
        return model


def test_a_fit_computes_its_input_once(changing, server, tmp_path):
    stage = Oversampled(estimator=Collector(), server=server.address)
    assert_made_from_its_originals(
        stage.setLineage(True).setRowNumberCol("row").fit(changing).table
    )
    assert len(list(tmp_path.iterdir())) == 1
    SVC(server=server.address).fit(changing.withColumn("features", sql.array("x", "z")))
    assert len(list(tmp_path.iterdir())) == 2


def test_stored_rows_are_freed(spark, changing, server):
    if is_connect(spark):
        pytest.skip("a Spark Connect client cannot see what the server stores")

    def stored():
        infos = spark.sparkContext._jsc.sc().getRDDStorageInfo()
        return {info.id() for info in infos} - before

    before = set()
    before = stored()
    SVC(server=server.address).fit(changing.withColumn("features", sql.array("x", "z")))
    Oversampler(server=server.address, syntheticOnly=True).transform(changing).count()
    with pytest.raises(ballast.InvalidInputError):
        Oversampler(server=server.address, counts={"absent": 5}).transform(changing)
    wait_until(lambda: not stored(), "the rows of finished work to be freed")

    def freed_by_collection():
        gc.collect()
        spark.sparkContext._jvm.System.gc()
        return not stored()

    derived = Oversampler(server=server.address).transform(changing).select("x")
    assert not freed_by_collection()
    assert derived.count() == 160
    del derived
    wait_until(freed_by_collection, "the rows of a dropped result to be freed")


@pytest.mark.mllib
def test_a_validator_is_never_given_synthetic_rows(changing):
    with pytest.raises(ballast.InvalidInputError, match="put Oversampled inside it"):
        Oversampled(estimator=Pipeline(stages=[CrossValidator()])).fit(changing)


def test_expressions_without_a_seed_are_computed_once_and_leave_no_view(spark, server):
    def views():
        return {table.name for table in spark.catalog.listTables()}

    before = views()
    rows = spark.range(0, 100, 1, 2).selectExpr("id as row", "rand() as x", "id % 5 = 0 as label")
    oversampler = Oversampler(server=server.address, lineage=True, rowNumberCol="row")
    derived = oversampler.transform(rows).select("*")
    gc.collect()
    oversampler.setSyntheticOnly(True).transform(rows)
    assert_made_from_its_originals(derived.toPandas())
    del derived
    gc.collect()
    oversampler.transform(rows)
    assert views() <= before
