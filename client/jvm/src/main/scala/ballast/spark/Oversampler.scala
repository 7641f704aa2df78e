package ballast.spark

import ballast.spark.oversample.Balanced
import org.apache.spark.ml.param.{JavaParams, ParamMap}
import org.apache.spark.ml.util.{Identifiable, MLReader, MLWriter}
import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}

/**
 * Adds rows to the smaller classes of a DataFrame.
 *
 * It is no Transformer, because in a pipeline it would resample the rows to predict as well. Use
 * [[Oversampled]] there.
 */
final class Oversampler(override val uid: String)
    extends JavaParams
    with OversamplerSetters
    with Persistent {

  def this() = this(Identifiable.randomUID("Oversampler"))

  /** Computes the DataFrame and runs the job now. The new rows follow the originals. */
  def transform(dataset: Dataset[_]): DataFrame = Balanced(this, dataset, failFast = false).frame

  def transform(dataset: Dataset[_], extra: ParamMap): DataFrame = copy(extra).transform(dataset)

  override def copy(extra: ParamMap): Oversampler = defaultCopy(extra)

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit = ()
}

object Oversampler extends PersistentCompanion[Oversampler] {
  override def read: MLReader[Oversampler] = super.read
  override def load(path: String): Oversampler = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new Oversampler(uid)
}
