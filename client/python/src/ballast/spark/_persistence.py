"""Saves and loads stages. Params go in Spark's own metadata, and anything else in a folder.

Spark 3.5 moves that metadata through a SparkContext, which Spark Connect lacks. So here it is
written and read as a DataFrame, which every kind of session can do.
"""

import importlib
import json
import os
from typing import Any, cast

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.param import Params
from pyspark.ml.pipeline import PipelineSharedReadWrite
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql
from typing_extensions import Self

from ballast._errors import InvalidInputError
from ballast.spark._versions import is_connect, is_connect_3

_FORMAT_KEY = "ballastFormat"
_FORMAT = 2


class Persistent(MLReadable[Any], MLWritable):
    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return _Reader(cls)

    def _save_contents(self, spark: SparkSession, folder: str) -> None:
        """Writes what it holds beyond params that fit in JSON."""

    def _load_contents(self, spark: SparkSession, folder: str) -> None:
        """Reads what `_save_contents` wrote."""


def _read_metadata(spark: SparkSession, path: str) -> Any:
    return json.loads(spark.read.text(os.path.join(path, "metadata")).head(1)[0].value)


def load_stage(spark: SparkSession, path: str) -> Any:
    """Loads a stage of whichever class was saved there, as a Pipeline does."""
    metadata = _read_metadata(spark, path)
    module, _, name = metadata["class"].replace("org.apache.spark", "pyspark").rpartition(".")
    kind = getattr(importlib.import_module(module), name)
    if kind not in (Pipeline, PipelineModel):
        return kind.load(path)
    uids, folder = metadata["paramMap"]["stageUids"], os.path.join(path, "stages")
    stages = [
        load_stage(spark, PipelineSharedReadWrite.getStagePath(uid, index, len(uids), folder))
        for index, uid in enumerate(uids)
    ]
    return kind(stages=stages)._resetUid(metadata["uid"])


def load_pipeline(path: str) -> Any:
    """Loads a Pipeline or a PipelineModel that was saved from Python, Scala or Java.

    Spark 3.5's own `load` leaves a pipeline that the JVM saved to the JVM, which cannot give
    Ballast's stages back to Python.
    """
    return load_stage(SparkSession.active(), path)


class _Writer(MLWriter):
    def __init__(self, instance: Persistent) -> None:
        super().__init__()
        self._instance = instance

    def _handleOverwrite(self, path: str) -> None:
        spark = self.sparkSession
        if is_connect_3(spark):
            # Only a write can clear a folder there. It leaves empty files, which readers ignore.
            spark.createDataFrame([], "value string").write.mode("overwrite").text(path)
        elif is_connect(spark):
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)

    def saveImpl(self, path: str) -> None:
        instance, spark = cast(Params, self._instance), self.sparkSession
        given = instance._paramMap.items()
        plain = {one.name: value for one, value in given if not isinstance(value, Params)}
        line = DefaultParamsWriter._get_metadata_to_save(
            instance, spark, {_FORMAT_KEY: _FORMAT}, plain
        )
        metadata = spark.range(0, 1, 1, 1).select(sql.lit(line))
        metadata.write.text(os.path.join(path, "metadata"))
        self._instance._save_contents(spark, os.path.join(path, "data"))


def _state_format_1_defaults(instance: Any) -> None:
    """Sets each param whose default has changed since format 1, and that was left unset, to the old
    default. A class lists those in `_format_1_defaults`."""
    for ancestor in type(instance).__mro__:
        defaults = vars(ancestor).get("_format_1_defaults", {})
        instance._set(**{name: defaults[name] for name in defaults if not instance.isDefined(name)})


class _Reader(MLReader[Any]):
    def __init__(self, kind: type[Persistent]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        metadata = _read_metadata(self.sparkSession, path)
        if metadata["class"] != f"{self._kind.__module__}.{self._kind.__name__}":
            raise InvalidInputError(
                f"{path} holds a {metadata['class']}, not a {self._kind.__name__}"
            )
        if metadata[_FORMAT_KEY] > _FORMAT:
            raise InvalidInputError(
                f"{path} has format {metadata[_FORMAT_KEY]}: upgrade ballast-client"
            )
        instance: Any = self._kind()
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        if metadata[_FORMAT_KEY] == 1:
            _state_format_1_defaults(instance)
        instance._load_contents(self.sparkSession, os.path.join(path, "data"))
        return instance
