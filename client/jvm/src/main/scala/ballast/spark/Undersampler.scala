package ballast.spark

import ballast.spark.undersample.Thinned
import org.apache.spark.ml.param.{JavaParams, ParamMap}
import org.apache.spark.ml.util.{Identifiable, MLReader, MLWriter}
import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}

/**
 * Removes rows from the larger classes of a DataFrame.
 *
 * It is no Transformer, because in a pipeline it would remove rows to predict as well. Use
 * [[Undersampled]] there.
 */
final class Undersampler(override val uid: String)
    extends JavaParams
    with UndersamplerSetters
    with Persistent {

  def this() = this(Identifiable.randomUID("Undersampler"))

  /**
   * Computes the DataFrame now, and returns the rows that are kept, shuffled. Which those are does
   * not depend on the order of the rows, or on their partitions.
   */
  def transform(dataset: Dataset[_]): DataFrame = Thinned(this, dataset, failFast = false).frame

  def transform(dataset: Dataset[_], extra: ParamMap): DataFrame = copy(extra).transform(dataset)

  override def copy(extra: ParamMap): Undersampler = defaultCopy(extra)

  override def write: MLWriter = writer

  private[spark] override def saveContents(spark: SparkSession, folder: String): Unit = ()
}

object Undersampler extends PersistentCompanion[Undersampler] {
  override def read: MLReader[Undersampler] = super.read
  override def load(path: String): Undersampler = super.load(path)

  private[spark] override def create(uid: String, spark: SparkSession, folder: String) =
    new Undersampler(uid)
}
