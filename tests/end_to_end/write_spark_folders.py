"""Has a local Spark write the folders of test_spark_folders.py, below the path that it is given."""

import sys
from decimal import Decimal

from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

NOTES = ['say "hi", twice', "plain", None, "back\\slash"]


def row(i):
    vector = Vectors.sparse(3, {1: i + 1.0}) if i % 2 else Vectors.dense(i + 1.0, 0.5, 2.0)
    shop = ["a/b", "c d", None][i % 3]
    return i, vector, [i / 2, 1.0], Decimal(i) / 4, NOTES[i % 4], shop, int(i % 5 == 0)


def main(root):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.local.dir": f"{root}/_scratch",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    rows = spark.createDataFrame(
        spark.sparkContext.parallelize([row(i) for i in range(60)], 4),
        ["n", "features", "list", "price", "note", "shop", "label"],
    )
    rows = rows.withColumn("price", rows.price.cast("decimal(9,2)")).cache()
    # The first of the four parts has no rows, and Spark writes it all the same.
    late = rows.filter("n >= 15")
    late.write.parquet(f"{root}/parts")
    rows.write.partitionBy("shop", "label").parquet(f"{root}/partitioned")
    flat = late.select("n", "price", "note", "label")
    flat.write.csv(f"{root}/csv", header=True)
    flat.write.csv(f"{root}/headless", compression="gzip")
    flat.write.partitionBy("label").csv(f"{root}/csv-partitioned", header=True, sep=";")
    late.select(late.label.cast("double"), "features").write.format("libsvm").save(f"{root}/libsvm")
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1])
