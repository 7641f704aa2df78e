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
import org.apache.spark.ml.util.{Identifiable, MLReader, MLWritable, MLWriter}
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.sql.types.StructType

/**
 * Fits `estimator` to the balanced rows, so that oversampling cannot leak into an evaluation.
 *
 * `labelCol` and `featuresCol` default to the estimator's. It is a Pipeline of one stage, because a
 * CrossValidator can save a grid over the params of an inner estimator only if it is one. So `fit`
 * returns a PipelineModel, whose one stage is the estimator's own model.
 */
final class Oversampled(override val uid: String)
    extends Pipeline(uid)
    with OversampledSetters
    with Persistent {

  def this() = this(Identifiable.randomUID("Oversampled"))

  /** The estimator to fit. */
  val estimator: Param[Estimator[_]] = new Param(this, "estimator", "the estimator to fit")

  def getEstimator: Estimator[_] =
    get(estimator).getOrElse(throw new InvalidInputException("Oversampled needs an estimator"))

  def setEstimator(value: Estimator[_]): Oversampled = set(estimator, value)

  override def getStages: Array[PipelineStage] = Array(getEstimator)

  override def setStages(value: Array[_ <: PipelineStage]): this.type =
    throw new InvalidInputException("Oversampled has one stage; give it to setEstimator")

  override def transformSchema(schema: StructType): StructType =
    getEstimator.transformSchema(schema)

  override def copy(extra: ParamMap): Oversampled = {
    val copied = copyValues(new Oversampled(uid), extra)
    copied.get(copied.estimator).fold(copied)(inner => copied.setEstimator(inner.copy(extra)))
  }

  override def fit(dataset: Dataset[_]): PipelineModel = {
    Oversampled.refuseValidation(getEstimator)
    Oversampled.deleteUnneeded()
    val sampler = copyValues(new Oversampler(uid))
    for (param <- List(labelCol, featuresCol) if !isSet(param)) {
      inherited(getEstimator, param.name)
        .filter(name => dataset.columns.exists(_.equalsIgnoreCase(name)))
        .foreach(sampler.set(sampler.getParam(param.name), _))
    }

    // The estimator reads the new rows as it goes, so their daemon may be lost meanwhile.
    @tailrec def attempt(triesLeft: Int): Transformer = {
      val balanced = Balanced(sampler, dataset, failFast = triesLeft > 1)
      def isLost(error: Throwable) =
        BallastException.causes(error).exists(_.isInstanceOf[UnavailableException]) ||
          balanced.hasLostDaemon
      var model: Option[Transformer] = None
      try model = Some(getEstimator.fit(balanced.frame).asInstanceOf[Transformer])
      catch { case NonFatal(error) if triesLeft > 0 && isLost(error) => }
      finally model.fold(balanced.delete())(Oversampled.keepFor(_, balanced))
      if (model.isDefined) model.get else attempt(triesLeft - 1)
    }
    // At the last address, the daemon may have come back, or have replicas.
    val model = attempt(Pool.addresses(valueOf(server)).size.max(1))
    SparkInternals.pipelineModel(uid, Array(model)).setParent(this)
  }

  /** Returns the column that the innermost estimator would use. */
  @tailrec private def inherited(stage: PipelineStage, name: String): Option[String] = stage match {
    case outer: Pipeline if outer.getStages.nonEmpty => inherited(outer.getStages.last, name)
    case _ if !stage.hasParam(name) => None
    case _ => stage.extractParamMap().get(stage.getParam(name)).map(_.toString)
  }

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit =
    getEstimator match {
      case inner: MLWritable => inner.write.session(spark).save(folder)
      case inner => throw new InvalidInputException(s"the estimator $inner cannot be saved")
    }
}

object Oversampled extends PersistentCompanion[Oversampled] {
  override def read: MLReader[Oversampled] = super.read
  override def load(path: String): Oversampled = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new Oversampled(uid).setEstimator(Pipelines.loadAs[Estimator[_]](spark, folder))

  // A model's training summary may read its rows again, so they are kept for as long as it is.
  private val kept = new ConcurrentHashMap[WeakReference[Transformer], Balanced]

  private def keepFor(model: Transformer, rows: Balanced): Unit =
    kept.put(new WeakReference(model), rows)

  private def deleteUnneeded(): Unit =
    for (model <- kept.keySet.asScala if model.get == null) {
      Option(kept.remove(model)).foreach(_.delete())
    }

  private def refuseValidation(stage: PipelineStage): Unit = stage match {
    case _: CrossValidator | _: TrainValidationSplit =>
      throw new InvalidInputException(
        s"a ${stage.getClass.getSimpleName} inside Oversampled would be scored on synthetic " +
          "rows; put Oversampled inside it instead, so that each fold is balanced after it is " +
          "split off")
    case svc: SVC if svc.getProbability && !svc.valueOf(svc.allowSynthetic).contains(true) =>
      throw new InvalidInputException(
        "an SVC inside Oversampled would fit its probabilities to the balanced classes; set the " +
          "SVC's oversample instead, which fits them to real held-out rows")
    case pipeline: Pipeline => pipeline.getStages.foreach(refuseValidation)
    case _ =>
  }
}
