package ballast.spark

import ballast.spark.oversample.Balanced
import ballast.spark.undersample.Thinned
import org.apache.spark.ml.Estimator
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.ml.util.{Identifiable, MLReader}
import org.apache.spark.sql.{Dataset, SparkSession}

/** Fits `estimator` to the undersampled rows. See [[Resampled]]. */
final class Undersampled(override val uid: String) extends Resampled(uid) with UndersampledSetters {
  def this() = this(Identifiable.randomUID("Undersampled"))

  def setEstimator(value: Estimator[_]): Undersampled = set(estimator, value)

  override def copy(extra: ParamMap): Undersampled = copyTo(new Undersampled(uid), extra)

  private[spark] override def resample(
      dataset: Dataset[_],
      inherited: ParamMap,
      failFast: Boolean): Balanced =
    Thinned(copyValues(new Undersampler(uid), inherited), dataset, failFast)

  private[spark] override def kindOfRows = "undersampled"

  private[spark] override def probabilityAdvice =
    "set the SVC's balanced and give it all the rows, or set its allowSynthetic"
}

object Undersampled extends PersistentCompanion[Undersampled] {
  override def read: MLReader[Undersampled] = super.read
  override def load(path: String): Undersampled = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new Undersampled(uid).setEstimator(Pipelines.loadAs[Estimator[_]](spark, folder))
}
