package ballast.spark

import ballast.spark.frames.{Columns, FrameSource, Snapshot, Survey}
import ballast.spark.frames.Columns.column
import ballast.spark.rpc.Job
import ballast.spark.svm.ModelFile
import io.ballast.v1.{Scaling, TrainOptions}
import io.ballast.v1.TrainOptions.{Kernel, Type}
import org.apache.spark.ml.Estimator
import org.apache.spark.ml.functions.vector_to_array
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReader, MLWriter}
import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}
import org.apache.spark.sql.functions.when
import org.apache.spark.sql.types.{BooleanType, NumericType, StructType}

/** Trains a support vector machine on a DataFrame. */
abstract class SvmEstimator[M <: SvmModel[M]] private[spark] ()
    extends Estimator[M]
    with SvmParams
    with Persistent {

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit = ()

  /** Returns the model's file. */
  private[spark] def train(dataset: Dataset[_], kind: Type): ModelFile.Pieces = spelling {
    val spec = jobSpec(dataset.schema)
    val options = spec.getTrainBuilder.setType(kind)
    check(options)
    val features = Columns.findVectors(dataset.schema, getFeaturesCol)
    val numbers = List("labelCol" -> options.getLabel, "weightCol" -> options.getWeight).collect {
      case (param, name) if name.nonEmpty => asDoubles(dataset.schema, param, name)
    }

    val pool = StageParams.pool(this, dataset)
    val rows = dataset.select(column(features) +: numbers: _*)
    val snapshot = new Snapshot(rows, StageParams.checkpoints(this))
    try {
      val width = Survey.width(snapshot.frame, options.getLabel, features)
      val source = new FrameSource(centrable(snapshot.frame, features, width, options))
      Job.run(pool)(source.submit(_, spec.build)) { (job, connection) =>
        val file = ModelFile.download(connection, job.id)
        job.warnings.foreach(warn)
        job.delete()
        file
      }
    } finally snapshot.delete()
  }

  private def check(options: TrainOptions.Builder): Unit = {
    if (options.getLabel.isEmpty) throw new InvalidInputException("labelCol must name a column")
    if (options.getKernel == Kernel.PRECOMPUTED) {
      throw new InvalidInputException(
        "a precomputed kernel needs rows in a fixed order, which a DataFrame lacks")
    }
    if (options.hasOversample && options.getOversample.getMethodValue == 0) {
      throw new InvalidInputException(
        "ratio and k are for oversampling; name its method in oversample")
    }
  }

  private def asDoubles(schema: StructType, param: String, name: String) =
    schema(name).dataType match {
      case _: NumericType | BooleanType => column(name).cast("double").as(name)
      case other =>
        val advice = if (param == "labelCol") "; use a StringIndexer first" else ""
        throw new InvalidInputException(
          s"$param '$name' must hold numbers, not ${other.simpleString}$advice")
    }

  /**
   * Makes the vectors dense where that changes the model. The daemon does not shift a table that
   * has a sparse row, and Spark stores each row as it likes.
   */
  private def centrable(
      rows: DataFrame,
      features: String,
      width: Int,
      options: TrainOptions.Builder): DataFrame = {
    val mostDenseFeatures = 2048
    val matters = Set(Kernel.POLYNOMIAL, Kernel.SIGMOID)(options.getKernel) &&
      options.getScaling != Scaling.SCALING_NONE
    val vectors = column(features)
    if (matters && rows.schema(features).dataType == VectorType && width <= mostDenseFeatures) {
      rows.withColumn(features, when(vectors.isNotNull, vector_to_array(vectors)))
    } else {
      rows
    }
  }
}

/** Classifies one class against one, with C-SVC, or with nu-SVC if `nu` is set. */
final class SVC(override val uid: String) extends SvmEstimator[SVCModel] with SVCSetters {
  def this() = this(Identifiable.randomUID("SVC"))

  override def fit(dataset: Dataset[_]): SVCModel = {
    val file = train(dataset, if (isDefined(nu)) Type.NU_SVC else Type.C_SVC)
    val model = copyValues(new SVCModel(uid, file)).setParent(this)
    val labels = model.machine.labels.map(_.toInt).sorted
    if (labels.length == 2 && model.numClasses > 2) {
      warn(
        s"the labels are ${labels.mkString(" and ")}, so scores are indexed as for " +
          s"${model.numClasses} classes; for BinaryClassificationEvaluator, make them 0 and 1")
    }
    model
  }

  override def transformSchema(schema: StructType): StructType =
    SvmModel.withOutputs(this, schema, SVCModel.outputParams(getProbability))

  override def copy(extra: ParamMap): SVC = defaultCopy(extra)
}

object SVC extends PersistentCompanion[SVC] {
  override def read: MLReader[SVC] = super.read
  override def load(path: String): SVC = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new SVC(uid)
}

/** Fits a regression with epsilon-SVR, or with nu-SVR if `nu` is set. */
final class SVR(override val uid: String) extends SvmEstimator[SVRModel] with SVRSetters {
  def this() = this(Identifiable.randomUID("SVR"))

  override def fit(dataset: Dataset[_]): SVRModel = {
    val file = train(dataset, if (isDefined(nu)) Type.NU_SVR else Type.EPSILON_SVR)
    copyValues(new SVRModel(uid, file)).setParent(this)
  }

  override def transformSchema(schema: StructType): StructType =
    SvmModel.withOutputs(this, schema, List("predictionCol"))

  override def copy(extra: ParamMap): SVR = defaultCopy(extra)
}

object SVR extends PersistentCompanion[SVR] {
  override def read: MLReader[SVR] = super.read
  override def load(path: String): SVR = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new SVR(uid)
}
