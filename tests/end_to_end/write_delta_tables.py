"""Usage: write_delta_tables.py FOLDER CLASS_PATH

Has delta-spark write tables into FOLDER. Beside each table NAME it saves NAME.parquet, which holds
the rows that delta-spark reads from it. Every table has a distinct `n` in each row.
"""

import json
import shutil
import sys
from pathlib import Path

from delta_logs import commits, stored_vector, z85
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession
from pyspark.sql.functions import expr

ROOT = Path(sys.argv[1]).absolute()
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraClassPath": sys.argv[2],
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}
spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
COLUMNS = ("id AS n", "sin(id) AS x", "concat('s', id % 3) AS shop", "int(id % 5 = 0) AS label")


def rows(first, end, *more):
    return spark.range(first, end, 1, 1).selectExpr(*more, *COLUMNS)


class Table:
    def __init__(self, name, frame, *partition_by, **properties):
        self.path = ROOT / name
        options = {f"delta.{key}": value for key, value in properties.items()}
        frame.write.format("delta").partitionBy(*partition_by).options(**options).save(
            str(self.path)
        )

    def write(self, frame, mode="append"):
        frame.write.format("delta").mode(mode).save(str(self.path))

    def sql(self, *statements):
        for statement in statements:
            spark.sql(statement.replace("$", f"delta.`{self.path}`"))

    def drop_commits_before_checkpoint(self):
        """As the expiry of old commits does, so that only the checkpoint has their actions."""
        log = self.path / "_delta_log"
        version = json.loads((log / "_last_checkpoint").read_text())["version"]
        for commit in commits(self.path)[:version]:
            commit.unlink()

    def save_rows(self):
        spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        folder = self.path.with_suffix(".rows")
        # The tables themselves keep Spark's default, which is INT96.
        spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        spark.read.format("delta").load(str(self.path)).coalesce(1).write.parquet(str(folder))
        spark.conf.unset("spark.sql.parquet.outputTimestampType")
        next(folder.glob("*.parquet")).rename(self.path.with_suffix(".parquet"))
        shutil.rmtree(folder)


def deletion_vectors():
    table = Table(
        "deletion_vectors", rows(0, 300), "shop", enableDeletionVectors="true", checkpointInterval=3
    )
    table.sql("DELETE FROM $ WHERE n % 7 = 0", "UPDATE $ SET x = -x WHERE n % 11 = 0")
    table.sql("DELETE FROM $ WHERE n < 20", "DELETE FROM $ WHERE shop = 's1' AND n > 250")
    table.drop_commits_before_checkpoint()
    table.save_rows()


def inline_vectors():
    """delta-spark reads inline vectors but never writes them, so its own are moved into the log."""
    table = Table("inline_vectors", rows(0, 100), enableDeletionVectors="true")
    table.sql("DELETE FROM $ WHERE n % 9 = 0 OR n BETWEEN 40 AND 60")
    commit = commits(table.path)[-1]
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    (file,) = table.path.glob("deletion_vector_*.bin")
    for action in actions:
        if vector := action.get("add", {}).get("deletionVector"):
            vector |= {"storageType": "i", "pathOrInlineDv": z85(stored_vector(file, vector))}
            del vector["offset"]
    commit.write_text("".join(json.dumps(action) + "\n" for action in actions))
    for stale in [file, *table.path.rglob("*.crc")]:
        stale.unlink()
    table.save_rows()


def compacted():
    spark.conf.set("spark.databricks.delta.checkpoint.partSize", "3")
    table = Table("compacted", rows(0, 50), checkpointInterval=3)
    table.write(rows(100, 160), "overwrite")
    table.write(rows(160, 200))
    table.write(rows(200, 230))
    table.sql("OPTIMIZE $", "DELETE FROM $ WHERE n % 4 = 1")
    spark.conf.unset("spark.databricks.delta.checkpoint.partSize")
    table.drop_commits_before_checkpoint()
    table.save_rows()


def sidecars(file_format):
    spark.conf.set("spark.databricks.delta.checkpointV2.topLevelFileFormat", file_format)
    name = f"sidecars_{file_format}"
    table = Table(name, rows(0, 60), "shop", checkpointPolicy="v2", checkpointInterval=2)
    table.write(rows(60, 90))
    table.sql("DELETE FROM $ WHERE shop = 's0'")
    table.write(rows(90, 99))
    table.drop_commits_before_checkpoint()
    table.save_rows()


def mapped(mode):
    nested = (
        "named_struct('a', id, 'b', string(id)) AS pair",
        "array(named_struct('c', id)) AS list",
        "map('k', named_struct('d', id)) AS dictionary",
        "id * 2 AS `old name`",
        "id * 3 AS reused",
    )
    frame = rows(0, 40, *nested)
    frame = frame.withColumn("features", array_to_vector(expr("array(x, double(1.5))")))
    table = Table(f"mapped_by_{mode}", frame, "shop", **{"columnMapping.mode": mode})
    table.sql(
        "ALTER TABLE $ RENAME COLUMN `old name` TO doubled",
        "ALTER TABLE $ RENAME COLUMN shop TO store",
        "ALTER TABLE $ RENAME COLUMN pair.a TO first",
        "ALTER TABLE $ DROP COLUMNS (reused, pair.b)",
        "ALTER TABLE $ ADD COLUMNS (reused string AFTER x, pair.b double, list.element.e int)",
        "INSERT INTO $ (n, x, store, label, reused, pair) VALUES (40, 0, 's9', 1, 'new', (7, 0.5))",
    )
    table.save_rows()


def partitions():
    texts = "array('a/b', 'c d', '100%', 'é=ü', 'x+y:z', null, '', '_hidden')"
    keys = {
        "text": f"{texts}[id % 8]",
        "whole": "if(id % 8 = 1, null, int(id % 8 - 3))",
        "day": "date_add(date'2024-02-27', int(id % 8))",
        "moment": "timestamp_micros(1700000000123456 * (id % 2))",
        "local": "timestamp_ntz'2024-01-15 09:30:00.5'",
        "price": "cast(id % 8 / 4 - 1 AS decimal(9, 2))",
        "ratio": "double(id % 2) * 1e10",
        "flag": "id % 2 = 0",
    }
    others = ("timestamp_micros(id * 1001) AS seen", "unhex(hex(id + 200)) AS bytes")
    frame = rows(0, 40, *(f"{value} AS {name}" for name, value in keys.items()), *others)
    Table("partitions", frame, *keys).save_rows()


def widened():
    narrow = ("smallint(id) AS a", "float(id / 3) AS b", "cast(id / 4 AS decimal(5, 2)) AS c")
    narrow += ("date_add(date'2024-01-01', int(id)) AS d", "array(int(id)) AS e", "int(id) AS f")
    features = {"enableTypeWidening": "true", "feature.timestampNtz": "supported"}
    table = Table("widened", rows(0, 30, *narrow), **features)
    wide = {"a": "long", "b": "double", "c": "decimal(12, 4)", "d": "timestamp_ntz"}
    wide |= {"e.element": "long", "f": "decimal(12, 2)"}
    table.sql(*(f"ALTER TABLE $ ALTER COLUMN {name} TYPE {kind}" for name, kind in wide.items()))
    table.sql("INSERT INTO $ (n, x, label, a, c) VALUES (30, 0, 1, 1099511627776, 0.0625)")
    table.save_rows()


deletion_vectors()
inline_vectors()
compacted()
sidecars("json")
sidecars("parquet")
mapped("name")
mapped("id")
partitions()
widened()
spark.stop()
