package ballast.spark

import ballast.spark.oversample.Balanced
import org.apache.spark.ml.Estimator
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReader}
import org.apache.spark.sql.{Dataset, SparkSession}

/** Fits `estimator` to the oversampled rows. See [[Resampled]]. */
final class Oversampled(override val uid: String) extends Resampled(uid) with OversampledSetters {
  def this() = this(Identifiable.randomUID("Oversampled"))

  def setEstimator(value: Estimator[_]): Oversampled = set(estimator, value)

  override def copy(extra: ParamMap): Oversampled = copyTo(new Oversampled(uid), extra)

  private[spark] override def resample(
      dataset: Dataset[_],
      inherited: ParamMap,
      failFast: Boolean): Balanced =
    Balanced(copyValues(new Oversampler(uid), inherited), dataset, failFast)

  private[spark] override def kindOfRows = "synthetic"

  private[spark] override def probabilityAdvice =
    "set the SVC's oversample instead, which fits them to real held-out rows"
}

object Oversampled extends PersistentCompanion[Oversampled] {
  override def read: MLReader[Oversampled] = super.read
  override def load(path: String): Oversampled = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new Oversampled(uid).setEstimator(Pipelines.loadAs[Estimator[_]](spark, folder))
}
