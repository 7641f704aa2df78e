package ballast.spark

import scala.collection.JavaConverters._
import scala.reflect.{ClassTag, classTag}

import ballast.spark.frames.SparkInternals
import org.apache.spark.ml.{Pipeline, PipelineModel, PipelineStage, Transformer}
import org.apache.spark.ml.util.MLReader
import org.apache.spark.sql.SparkSession

/**
 * Loads pipelines that were saved from Scala, Java or Python.
 *
 * PySpark saves a pipeline with a stage that is written in Python, as Ballast's are there, under
 * the name of its own class. Spark's `Pipeline.load` and `PipelineModel.load` refuse that name.
 */
object Pipelines {
  def load(path: String): Pipeline = loadAs[Pipeline](SparkSession.active, path)

  def loadModel(path: String): PipelineModel = loadAs[PipelineModel](SparkSession.active, path)

  private[spark] def loadAs[T: ClassTag](spark: SparkSession, path: String): T =
    loadAny(spark, path) match {
      case wanted: T => wanted
      case other =>
        val name = classTag[T].runtimeClass.getSimpleName
        throw new InvalidInputException(s"$path holds a ${other.getClass.getName}, not a $name")
    }

  private def loadAny(spark: SparkSession, path: String): Any = {
    val metadata = Persistence.metadata(spark, path)
    val uid = metadata.path("uid").asText

    def stages[T: ClassTag]: Array[T] = {
      val uids = metadata.path("paramMap").path("stageUids").elements.asScala.map(_.asText).toArray
      val number = s"%0${uids.length.toString.length}d"
      uids.zipWithIndex.map { case (stage, index) =>
        val folder = s"stages/${number.formatLocal(java.util.Locale.ROOT, index)}_$stage"
        loadAs[T](spark, Persistence.child(path, folder))
      }
    }

    metadata.path("class").asText match {
      case "pyspark.ml.pipeline.Pipeline" => new Pipeline(uid).setStages(stages[PipelineStage])
      case "pyspark.ml.pipeline.PipelineModel" =>
        SparkInternals.pipelineModel(uid, stages[Transformer])
      case name => reader(name, path).session(spark).load(path)
    }
  }

  private def reader(name: String, path: String): MLReader[_] =
    try {
      val kind = Class.forName(name, true, Thread.currentThread.getContextClassLoader)
      kind.getMethod("read").invoke(null).asInstanceOf[MLReader[_]]
    } catch {
      case _: ClassNotFoundException =>
        val advice =
          if (name.matches("pyspark.ml.tuning.*Model")) "load its folder bestModel instead"
          else "if it is written in Python, only Python can load it"
        throw new InvalidInputException(s"$path holds a $name, which this JVM lacks; $advice")
    }
}
