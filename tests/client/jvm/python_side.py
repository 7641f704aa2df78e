"""Usage: python_side.py FOLDER COMMAND...

Runs the cases in FOLDER/cases.json with the Python client and saves its pipelines, runs COMMAND,
which does the same on the JVM, and then loads the pipelines that the JVM saved. ScalaSide.scala is
its counterpart.
"""

import json
import subprocess
import sys
from functools import cache, reduce
from pathlib import Path

import ballast.spark
from ballast.spark import (
    SVC,
    SVR,
    Oversampled,
    Oversampler,
    SVRModel,
    Undersampled,
    Undersampler,
    load_pipeline,
)
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

folder = Path(sys.argv[1])
plan = json.loads((folder / "cases.json").read_text())
sessions = SparkSession.builder.master("local[2]")
for setting in plan["settings"].items():
    sessions = sessions.config(*setting)
spark = sessions.getOrCreate()


@cache
def table(name):
    files = sorted((folder / "in" / name).iterdir())
    reader = spark.read.schema(spark.read.parquet(str(files[0])).schema)
    return reduce(DataFrame.union, (reader.parquet(str(file)) for file in files))


def write(name, frame):
    frame.write.parquet(str(folder / "python" / name))


def described(stage):
    params = {param.name: value for param, value in stage.extractParamMap().items()}
    return {"uid": stage.uid, "params": {k: v for k, v in params.items() if k != "estimator"}}


names = {}  # Cases that differ only on the JVM are run once.
for name, case in plan["cases"].items():
    first = names.setdefault(json.dumps([case["stage"], case["table"], case["params"]]), name)
    if first != name:
        (folder / "python" / name).symlink_to(first)
    elif "error" not in case:
        stage = getattr(ballast.spark, case["stage"])(**case["params"])
        frame = table(case["table"])
        fitted = stage if isinstance(stage, Oversampler | Undersampler) else stage.fit(frame)
        write(name, fitted.transform(frame))

plain = table("plain")
svc = SVC(server=plan["server"], c=2, classWeights={1: 1.5}, maxIter=10**10, seed=2**64 - 1)
oversampled = Oversampled(estimator=svc, server=plan["server"], counts={1: 150}, carryCols=["id"])
assembler = VectorAssembler(inputCols=["x", "y"], outputCol="features")
pipeline = Pipeline(stages=[assembler, Pipeline(stages=[oversampled])])
model = pipeline.fit(plain)
write("pipeline", model.transform(plain))
pipeline.save(str(folder / "python" / "saved-pipeline"))
model.save(str(folder / "python" / "saved-model"))
(folder / "python" / "params.json").write_text(json.dumps([described(oversampled), described(svc)]))
thinned = Undersampled(estimator=SVC(server=plan["server"]), server=plan["server"], ratio=0.5)
thinning = Pipeline(stages=[assembler, thinned])
write("thinning", thinning.fit(plain).transform(plain))
thinning.save(str(folder / "python" / "saved-thinning"))

# Only the header says that this is of the format for several labels.
later = SVR(server=plan["server"], labelCol="target").fit(table("arrays"))
later._model = ballast.Model(bytes(later.model)[:8] + b"\3" + bytes(later.model)[9:])
later.save(str(folder / "python" / "format-3"))
try:
    SVRModel.load(str(folder / "python" / "format-3"))
except ballast.InvalidInputError as error:
    (folder / "python" / "format-3.txt").write_text(str(error))

subprocess.run(sys.argv[2:], check=True)

loaded = load_pipeline(str(folder / "jvm" / "saved-pipeline"))
write("jvm-pipeline", loaded.fit(plain).transform(plain))
write("jvm-model", load_pipeline(str(folder / "jvm" / "saved-model")).transform(plain))
write("jvm-thinning", load_pipeline(str(folder / "jvm/saved-thinning")).fit(plain).transform(plain))
inner = loaded.getStages()[1].getStages()[0]
found = [described(inner), described(inner.getEstimator())]
(folder / "python" / "jvm-params.json").write_text(json.dumps(found))
spark.stop()
