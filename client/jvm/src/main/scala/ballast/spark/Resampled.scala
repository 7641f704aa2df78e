package ballast.spark

import java.lang.ref.WeakReference
import java.util.concurrent.ConcurrentHashMap

import scala.annotation.tailrec
import scala.collection.JavaConverters._
import scala.util.control.NonFatal

import ballast.spark.frames.SparkInternals
import ballast.spark.oversample.Balanced
import ballast.spark.rpc.Pool
import org.apache.spark.ml.{Estimator, Pipeline, PipelineModel, PipelineStage, Transformer}
import org.apache.spark.ml.param.{Param, ParamMap}
import org.apache.spark.ml.tuning.{CrossValidator, TrainValidationSplit}
import org.apache.spark.ml.util.{MLWritable, MLWriter}
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.sql.types.StructType

/**
 * Fits `estimator` to resampled rows, so that resampling cannot leak into an evaluation.
 *
 * `labelCol` and `featuresCol` default to the estimator's. It is a Pipeline of one stage, because a
 * CrossValidator can save a grid over the params of an inner estimator only if it is one. So `fit`
 * returns a PipelineModel, whose one stage is the estimator's own model.
 */
abstract class Resampled private[spark] (id: String)
    extends Pipeline(id)
    with DaemonParams
    with Persistent {

  /** The estimator to fit. */
  val estimator: Param[Estimator[_]] = new Param(id, "estimator", "the estimator to fit")

  /** Resamples by this stage's params, and by the columns in `inherited`. */
  private[spark] def resample(dataset: Dataset[_], inherited: ParamMap, failFast: Boolean): Balanced

  /** For messages: what the rows are, and how else an SVC can get its probabilities. */
  private[spark] def kindOfRows: String
  private[spark] def probabilityAdvice: String

  private def name = getClass.getSimpleName

  def getEstimator: Estimator[_] =
    get(estimator).getOrElse(throw new InvalidInputException(s"$name needs an estimator"))

  override def getStages: Array[PipelineStage] = Array(getEstimator)

  override def setStages(value: Array[_ <: PipelineStage]): this.type =
    throw new InvalidInputException(s"$name has one stage; give it to setEstimator")

  override def transformSchema(schema: StructType): StructType =
    getEstimator.transformSchema(schema)

  private[spark] final def copyTo[T <: Resampled](blank: T, extra: ParamMap): T = {
    val copied = copyValues(blank, extra)
    copied.get(copied.estimator).foreach(inner => copied.set(copied.estimator, inner.copy(extra)))
    copied
  }

  override def fit(dataset: Dataset[_]): PipelineModel = {
    refuseValidation(getEstimator)
    Resampled.deleteUnneeded()
    val columns = new ParamMap
    for (param <- List("labelCol", "featuresCol").map(getParam) if !isSet(param)) {
      inherited(getEstimator, param.name)
        .filter(column => dataset.columns.exists(_.equalsIgnoreCase(column)))
        .foreach(columns.put(param, _))
    }

    // The estimator reads the new rows as it goes, so their daemon may be lost meanwhile.
    @tailrec def attempt(triesLeft: Int): Transformer = {
      val balanced = resample(dataset, columns, failFast = triesLeft > 1)
      def isLost(error: Throwable) =
        BallastException.causes(error).exists(_.isInstanceOf[UnavailableException]) ||
          balanced.hasLostDaemon
      var model: Option[Transformer] = None
      try model = Some(getEstimator.fit(balanced.frame).asInstanceOf[Transformer])
      catch { case NonFatal(error) if triesLeft > 0 && isLost(error) => }
      finally model.fold(balanced.delete())(Resampled.keepFor(_, balanced))
      if (model.isDefined) model.get else attempt(triesLeft - 1)
    }
    // At the last address, the daemon may have come back, or have replicas.
    val model = attempt(Pool.addresses(valueOf(server)).size.max(1))
    SparkInternals.pipelineModel(uid, Array(model)).setParent(this)
  }

  /** Returns the column that the innermost estimator would use. */
  @tailrec private def inherited(stage: PipelineStage, param: String): Option[String] =
    stage match {
      case outer: Pipeline if outer.getStages.nonEmpty => inherited(outer.getStages.last, param)
      case _ if !stage.hasParam(param) => None
      case _ => stage.extractParamMap().get(stage.getParam(param)).map(_.toString)
    }

  private def refuseValidation(stage: PipelineStage): Unit = stage match {
    case _: CrossValidator | _: TrainValidationSplit =>
      throw new InvalidInputException(
        s"a ${stage.getClass.getSimpleName} inside $name would be scored on $kindOfRows rows; " +
          s"put $name inside it instead, so that each fold is balanced after it is split off")
    case svc: SVC if svc.getProbability && !svc.valueOf(svc.allowSynthetic).contains(true) =>
      throw new InvalidInputException(
        s"an SVC inside $name would fit its probabilities to the balanced classes; " +
          probabilityAdvice)
    case pipeline: Pipeline => pipeline.getStages.foreach(refuseValidation)
    case _ =>
  }

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit =
    getEstimator match {
      case inner: MLWritable => inner.write.session(spark).save(folder)
      case inner => throw new InvalidInputException(s"the estimator $inner cannot be saved")
    }
}

private object Resampled {
  // A model's training summary may read its rows again, so they are kept for as long as it is.
  private val kept = new ConcurrentHashMap[WeakReference[Transformer], Balanced]

  private def keepFor(model: Transformer, rows: Balanced): Unit =
    kept.put(new WeakReference(model), rows)

  private def deleteUnneeded(): Unit =
    for (model <- kept.keySet.asScala if model.get == null) {
      Option(kept.remove(model)).foreach(_.delete())
    }
}
