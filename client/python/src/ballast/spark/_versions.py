"""Tells apart the kinds of session that need different calls."""

import pyspark
from pyspark.sql import SparkSession


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_connect_3(spark: SparkSession) -> bool:
    """Spark Connect 3.5 has neither checkpoints nor the JVM's half of Spark ML."""
    return is_connect(spark) and pyspark.__version__.startswith("3.")
