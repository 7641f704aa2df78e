package ballast.spark

import java.io.OutputStream

import ballast.spark.frames.Columns
import ballast.spark.svm.{Machine, ModelFile, Scoring}
import io.ballast.v1.JobSpec
import org.apache.spark.ml.Model
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{MLReader, MLWriter}
import org.apache.spark.sql.{DataFrame, Dataset, Encoders, Row, SparkSession}
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.sql.types._

/** Is a fitted support vector machine. */
abstract class SvmModel[M <: SvmModel[M]] private[spark] (file: Array[Array[Byte]])
    extends Model[M]
    with SvmParams
    with Persistent {

  @transient private[spark] lazy val machine: Machine = Machine.of(file)

  def numFeatures: Int = machine.width

  /** Returns the prediction for one vector, which is computed in this process. */
  def predict(features: Vector): Double = machine.score(machine.vectorOf(features)).prediction

  /** Writes the model's file, which the command line and the other clients can use too. */
  def writeModelFile(stream: OutputStream): Unit = file.foreach(stream.write(_))

  /** The params that name the columns that the model can add. */
  private[spark] def outputParams: Seq[String]

  override def transformSchema(schema: StructType): StructType =
    SvmModel.withOutputs(this, schema, outputParams)

  override def transform(dataset: Dataset[_]): DataFrame = {
    val (schema, width) = (transformSchema(dataset.schema), dataset.schema.size)
    val outputs = StructType(schema.drop(width))
    val features = schema.fieldIndex(Columns.findVectors(dataset.schema, getFeaturesCol))
    val scoring = new Scoring(
      dataset.sparkSession.sparkContext.broadcast(file),
      SvmModel.named(this, outputParams).map(_._1))

    val scored = getScoreOn match {
      case "executors" =>
        val vectors = Columns.column(schema(features).name)
        dataset.select(col("*"), udf(scoring, outputs)(vectors).as(uid))
      case "daemon" =>
        val daemons = StageParams.pool(this, dataset).connections
        val options = spelling(commonOptions)
        // An encoder needs plain and distinct names.
        val numbered = dataset.toDF(dataset.columns.indices.map(position => s"_$position"): _*)
        numbered
          .mapPartitions(scoring.onDaemons(daemons, options, features)(_))(
            Encoders.row(numbered.schema.add("scores", outputs)))
          .toDF(dataset.columns.toList :+ uid: _*)
      case other =>
        throw new InvalidInputException(s"scoreOn must be executors or daemon, not '$other'")
    }
    val added = outputs.map(field => Columns.column(uid).getField(field.name).as(field.name))
    scored.select(col("*") +: added: _*).drop(uid)
  }

  private def commonOptions: JobSpec = jobSpec(new StructType, !_.path.contains('.')).build

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit = {
    val offsets = file.scanLeft(0L)(_ + _.length)
    val rows = file.indices.map(index => Row(offsets(index), file(index)))
    val schema = new StructType().add("offset", LongType).add("bytes", BinaryType)
    spark.createDataFrame(java.util.Arrays.asList(rows: _*), schema).write.parquet(folder)
  }
}

private[spark] object SvmModel {
  /** Pairs each of those params with its column's name, and leaves out the empty ones. */
  def named(stage: SvmParams, outputs: Seq[String]): Seq[(String, String)] =
    for (param <- outputs; name <- stage.valueOf(stage.getParam(param)) if name != "")
      yield (param, name.toString)

  def withOutputs(stage: SvmParams, input: StructType, outputs: Seq[String]): StructType = {
    Columns.findVectors(input, stage.getFeaturesCol)
    named(stage, outputs).foldLeft(input) { case (schema, (param, name)) =>
      if (schema.fieldNames.exists(_.equalsIgnoreCase(name))) {
        throw new InvalidInputException(s"$param is '$name', but that column already exists")
      }
      schema.add(name, if (param == "predictionCol") DoubleType else VectorType)
    }
  }

  def loadFile(spark: SparkSession, folder: String): ModelFile.Pieces = {
    val pieces = spark.read.parquet(folder).select("offset", "bytes").collect()
    val file = pieces.sortBy(_.getLong(0)).map(_.getAs[Array[Byte]](1))
    Machine.of(file) // Refuses a damaged file here, rather than on each executor.
    file
  }
}

/** Adds `rawPrediction`, `probability` if that was fitted, and `prediction`. */
final class SVCModel private[spark] (override val uid: String, file: Array[Array[Byte]])
    extends SvmModel[SVCModel](file)
    with SVCModelSetters {

  /** Returns the label that each element of `rawPrediction` and `probability` stands for. */
  def classes: Array[Double] = Scoring.slots(machine.labels)

  def numClasses: Int = classes.length

  private[spark] override def outputParams = SVCModel.outputParams(machine.hasProbabilities)

  override def copy(extra: ParamMap): SVCModel =
    copyValues(new SVCModel(uid, file), extra).setParent(parent)
}

object SVCModel extends PersistentCompanion[SVCModel] {
  override def read: MLReader[SVCModel] = super.read
  override def load(path: String): SVCModel = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new SVCModel(uid, SvmModel.loadFile(spark, folder))

  private[spark] def outputParams(probability: Boolean): Seq[String] =
    if (probability) List("rawPredictionCol", "probabilityCol", "predictionCol")
    else List("rawPredictionCol", "predictionCol")
}

/** Adds `prediction`. */
final class SVRModel private[spark] (override val uid: String, file: Array[Array[Byte]])
    extends SvmModel[SVRModel](file)
    with SVRModelSetters {

  private[spark] override def outputParams = List("predictionCol")

  override def copy(extra: ParamMap): SVRModel =
    copyValues(new SVRModel(uid, file), extra).setParent(parent)
}

object SVRModel extends PersistentCompanion[SVRModel] {
  override def read: MLReader[SVRModel] = super.read
  override def load(path: String): SVRModel = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new SVRModel(uid, SvmModel.loadFile(spark, folder))
}
