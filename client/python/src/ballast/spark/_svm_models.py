"""Defines the fitted support vector machines."""

from functools import partial
from typing import Any

import numpy as np
from pyspark.ml import Model as SparkModel
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DoubleType, StructField, StructType

from ballast._errors import InvalidInputError
from ballast._machine import input_width
from ballast._model import _MAGIC, Model
from ballast._scorer import Scorer
from ballast.spark._persistence import Persistent
from ballast.spark._scoring import Daemons, score_partition, slots_of
from ballast.spark._survey import find_vectors
from ballast.spark._svm_params import SvcParams, SvmParams, SvrParams
from ballast.spark._transport import executor_security, map_batches

# A saved model's file is cut into rows of this size.
_PIECE_BYTES = 4 << 20
_UNSCORABLE_START = _MAGIC + (3).to_bytes(4, "little")


class SvmModel(SvmParams, Persistent, SparkModel):
    _model: Model
    _scorer: Scorer | None

    @property
    def model(self) -> Model:
        """Returns the model itself, which the Python client and the command line can use too."""
        return self._model

    @property
    def numFeatures(self) -> int:
        return input_width(self._model)

    def predict(self, value: Any) -> float:
        """Returns the prediction for one vector, which is computed on the driver."""
        row = np.asarray(value.toArray() if hasattr(value, "toArray") else value, np.float64)
        if row.shape != (self.numFeatures,):
            raise InvalidInputError(f"the vector has {row.size} features, not {self.numFeatures}")
        self._scorer = self._scorer or Scorer(self._model)
        return float(self._scorer.score(row[None]).predictions[0])

    def _hold(self, model: Model) -> None:
        if bytes(model).startswith(_UNSCORABLE_START):
            raise InvalidInputError(
                "the model has format 3, which is for several labels or for a very large model, "
                "and Spark's stages cannot score it; use `ballast predict`"
            )
        self._model, self._scorer = model, None

    def _outputs(self) -> list[str]:
        """Returns the params that name the columns that the model can add."""
        return ["predictionCol"]

    def _daemons(self, frame: DataFrame) -> Daemons | None:
        where = self._value("scoreOn")
        if where not in ("executors", "daemon"):
            raise InvalidInputError(f"scoreOn must be executors or daemon, not {where!r}")
        if where == "executors":
            return None
        pool = self._pool(frame)
        addresses = tuple(one.address for one in pool.connections)
        security = executor_security(pool, self._security())
        return Daemons(addresses, security, self._value("retrySeconds"), self._job_options())

    def _transform(self, dataset: DataFrame) -> DataFrame:
        features = dataset.columns.index(find_vectors(dataset, self._value("featuresCol")))
        outputs = {param: self._value(param) for param in self._outputs() if self._value(param)}
        fields = list(dataset.schema.fields)
        for param, name in outputs.items():
            if name.lower() in (field.name.lower() for field in fields):
                raise InvalidInputError(f"{param} is {name!r}, but that column already exists")
            fields.append(
                StructField(name, DoubleType() if param == "predictionCol" else VectorUDT())
            )
        task = partial(score_partition, self._model, features, outputs, self._daemons(dataset))
        return map_batches(dataset, task, StructType(fields))

    def _save_contents(self, spark: SparkSession, folder: str) -> None:
        contents = bytes(self._model)
        starts = range(0, len(contents), _PIECE_BYTES)
        pieces = [(start, contents[start : start + _PIECE_BYTES]) for start in starts]
        spark.createDataFrame(pieces, "offset long, bytes binary").coalesce(1).write.parquet(folder)

    def _load_contents(self, spark: SparkSession, folder: str) -> None:
        pieces = sorted(spark.read.parquet(folder).collect(), key=lambda piece: piece.offset)
        self._hold(Model(b"".join(piece.bytes for piece in pieces)))
        _ = self._model.message  # Refuses a damaged file here, rather than on each executor.


class SVCModel(SvcParams, SvmModel):
    """Adds `rawPrediction`, `probability` if that was fitted, and `prediction`."""

    @property
    def classes(self) -> list[float]:
        """Returns the label that each element of `rawPrediction` and `probability` stands for."""
        return [float(label) for label in slots_of(np.array(self._labels()))]

    @property
    def numClasses(self) -> int:
        return len(self.classes)

    def _labels(self) -> list[float]:
        """Returns the labels that the model was trained on."""
        return sorted(float(name) for name in self._model.message.label.classes)

    def _outputs(self) -> list[str]:
        probability = ["probabilityCol"] if self._model.message.prob_a else []
        return ["rawPredictionCol", *probability, "predictionCol"]


class SVRModel(SvrParams, SvmModel):
    """Adds `prediction`."""
