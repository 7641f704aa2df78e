import java.io.File
import java.nio.file.{Files, Path, Paths}

import scala.collection.JavaConverters._
import scala.collection.mutable
import scala.util.control.NonFatal

import ballast.spark._
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import org.apache.spark.TaskContext
import org.apache.spark.ml.{Estimator, Pipeline, PipelineModel, Transformer}
import org.apache.spark.ml.classification.{LogisticRegression, LogisticRegressionModel}
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.ml.linalg.Vectors
import org.apache.spark.ml.param.Params
import org.apache.spark.ml.tuning.{CrossValidator, CrossValidatorModel, ParamGridBuilder}
import org.apache.spark.sql.{DataFrame, Encoders, SparkSession}
import org.apache.spark.sql.functions.{col, udf}

/** Is the counterpart of python_side.py. It records what happens, and the tests judge that. */
object ScalaSide {
  private val json = new ObjectMapper().registerModule(DefaultScalaModule)
  private lazy val spark = SparkSession.builder().getOrCreate()
  private val tables = mutable.Map.empty[String, DataFrame]
  private var folder = ""

  def main(arguments: Array[String]): Unit = {
    folder = arguments(0)
    spark.sparkContext.setLogLevel("WARN")
    val plan = json.readTree(new File(s"$folder/cases.json"))
    val (server, fixtures) = (plan.get("server").asText, plan.get("fixtures").asText)
    new File(s"$folder/jvm").mkdir()
    val cases = plan.get("cases")
    for (name <- cases.fieldNames.asScala) record(name)(run(name, cases.get(name)))
    record("retried")(retried(server))
    record("retried-thinning")(retriedThinning(cases.get("thinned")))
    record("computed-once")(computedOnce(server))
    record("persistence")(persistence())
    record("thinning")(thinning())
    record("format-3")(SVRModel.load(s"$folder/python/format-3"))
    record("format-1")(format1(fixtures))
    record("validator")(validator(server))
    record("validator-inside")(
      new Oversampled().setEstimator(new CrossValidator()).fit(table("plain")))
    val samplers =
      List[Params](new Oversampler, new Oversampled, new Undersampler, new Undersampled)
    record("names")((samplers ++ List(new SVC, new SVR)).map {
      stage: Params => stage.getClass.getSimpleName -> stage.params.map(_.name)
    }.toMap)
    spark.stop()
  }

  private def record(name: String)(work: => Any): Unit = {
    val outcome =
      try Map("value" -> Some(work).filter(_ != (())))
      catch {
        case NonFatal(error) =>
          error.printStackTrace()
          Map("error" -> s"${error.getClass.getSimpleName}: ${error.getMessage}")
      }
    Files.write(Paths.get(s"$folder/jvm/$name.json"), json.writeValueAsBytes(outcome))
  }

  private def table(name: String): DataFrame = tables.getOrElseUpdate(name, {
    val files = new File(s"$folder/in/$name").listFiles.map(_.getPath).sorted
    val reader = spark.read.schema(spark.read.parquet(files.head).schema)
    files.map(reader.parquet(_)).reduce(_.union(_))
  })

  private def write(name: String, frame: DataFrame): Unit =
    frame.write.parquet(s"$folder/jvm/$name")

  private def described(stage: Params) = {
    val pairs = stage.extractParamMap().toSeq.filter(_.param.name != "estimator")
    Map("uid" -> stage.uid, "params" -> pairs.map(pair => pair.param.name -> pair.value).toMap)
  }

  private def configured(task: JsonNode): Params = {
    val kind = Class.forName(s"ballast.spark.${task.get("stage").asText}")
    val stage = kind.getConstructor().newInstance().asInstanceOf[Params]
    for (params <- List(task.get("params"), task.get("jvm")); key <- params.fieldNames.asScala) {
      val param = stage.getParam(key)
      stage.set(param, param.jsonDecode(params.get(key).toString))
    }
    stage
  }

  private def run(name: String, task: JsonNode): Unit = {
    val frame = table(task.get("table").asText)
    write(name, configured(task) match {
      case sampler: Oversampler => sampler.transform(frame)
      case sampler: Undersampler => sampler.transform(frame)
      case other =>
        other.asInstanceOf[Estimator[_]].fit(frame).asInstanceOf[Transformer].transform(frame)
    })
  }

  /** The first attempt of every task fails, but only after it has done all its work. */
  private def failingOnce(frame: DataFrame, failures: Path): DataFrame = {
    val marks = failures.toString
    frame.mapPartitions { rows =>
      TaskContext.get().addTaskCompletionListener[Unit] { task =>
        if (task.attemptNumber() == 0) {
          Files.createFile(Paths.get(marks, task.taskAttemptId().toString))
          throw new IllegalStateException("this attempt fails on purpose")
        }
      }
      rows
    }(Encoders.row(frame.schema))
  }

  private def retriedThinning(task: JsonNode): Long = {
    val failures = Files.createDirectory(Paths.get(s"$folder/thinning-failures"))
    val sampler = configured(task).asInstanceOf[Undersampler].setCheckpoint(false)
    val failing = failingOnce(table("mixed").repartition(3), failures)
    write("retried-thinning", sampler.transform(failing))
    failures.toFile.list().length.toLong
  }

  private def retried(server: String): Long = {
    val failures = Files.createDirectory(Paths.get(s"$folder/failures"))
    val failing = failingOnce(table("plain"), failures)
    val sampler = new Oversampler().setServer(server).setCheckpoint(false).setSyntheticOnly(true)
    write("retried", sampler.setIdentifierCols(Array("id")).transform(failing))
    failures.toFile.list().length.toLong
  }

  /** Gives the values of the smaller class, old and new, in a table that differs each time. */
  private def computedOnce(server: String) = {
    val drawn = udf(() => math.random()).asNondeterministic()
    val frame = spark.range(0, 40, 1, 2).select(drawn().as("x"), (col("id") < 5).as("label"))
    val balanced = new Oversampler().setServer(server).setMethod("random").transform(frame)
    balanced.where("label").collect().map(_.getDouble(0))
  }

  private def persistence() = {
    val plain = table("plain")
    val pipeline = Pipelines.load(s"$folder/python/saved-pipeline")
    val model = pipeline.fit(plain)
    write("python-pipeline", model.transform(plain))
    write("python-model", Pipelines.loadModel(s"$folder/python/saved-model").transform(plain))
    pipeline.write.save(s"$folder/jvm/saved-pipeline")
    model.write.save(s"$folder/jvm/saved-model")
    write("jvm-model", PipelineModel.load(s"$folder/jvm/saved-model").transform(plain))
    val inner = Pipeline.load(s"$folder/jvm/saved-pipeline").getStages(1).asInstanceOf[Pipeline]
    val oversampled = inner.getStages(0).asInstanceOf[Oversampled]
    List(described(oversampled), described(oversampled.getEstimator))
  }

  private def thinning(): Unit = {
    val pipeline = Pipelines.load(s"$folder/python/saved-thinning")
    write("thinning", pipeline.fit(table("plain")).transform(table("plain")))
    pipeline.write.save(s"$folder/jvm/saved-thinning")
  }

  private def format1(fixtures: String) = {
    val model = Pipelines.loadModel(s"$fixtures/model")
    val rows = spark.read.parquet(s"$fixtures/scored.parquet").select("x", "y")
    write("format-1", model.transform(rows))
    val oversampled = Pipelines.load(s"$fixtures/pipeline").getStages(1).asInstanceOf[Oversampled]
    Map(
      "oversampler" -> described(Oversampler.load(s"$fixtures/oversampler")),
      "svr" -> described(SVR.load(s"$fixtures/svr")),
      "oversampled" -> described(oversampled),
      "svc" -> described(oversampled.getEstimator),
      "prediction" -> model.stages(1).asInstanceOf[SVCModel].predict(Vectors.dense(9, 9)))
  }

  /** Tunes MLlib's own estimator, whose label has another name, and saves the result. */
  private def validator(server: String) = {
    val assembler = new VectorAssembler().setInputCols(Array("x", "y")).setOutputCol("features")
    val frame = assembler.transform(table("plain")).withColumnRenamed("label", "fraud")
    val regression = new LogisticRegression().setLabelCol("fraud").setMaxIter(1)
    val oversampled = new Oversampled().setEstimator(regression).setServer(server)
    val grid = new ParamGridBuilder().addGrid(oversampled.ratio, Array(0.5))
      .addGrid(regression.regParam, Array(0.25))
    val tuned = new CrossValidator().setEstimator(oversampled).setEstimatorParamMaps(grid.build())
      .setEvaluator(new BinaryClassificationEvaluator().setLabelCol("fraud")).setNumFolds(2)
      .fit(frame)
    tuned.write.save(s"$folder/jvm/tuned")
    val best = tuned.bestModel.asInstanceOf[PipelineModel].stages(0)
      .asInstanceOf[LogisticRegressionModel]
    Map(
      "trained" -> best.summary.predictions.count(),
      "regParam" -> best.getRegParam,
      "scored" -> CrossValidatorModel.load(s"$folder/jvm/tuned").transform(frame).count())
  }
}
