package ballast.spark

import scala.collection.JavaConverters._
import scala.reflect.{ClassTag, classTag}

import com.fasterxml.jackson.core.json.{JsonReadFeature, JsonWriteFeature}
import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.json.JsonMapper
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import org.apache.hadoop.fs.Path
import org.apache.spark.ml.param.{DoubleParam, LongParam, Param, Params}
import org.apache.spark.ml.util.{MLReadable, MLReader, MLWritable, MLWriter}
import org.apache.spark.sql.{Encoders, SparkSession}

/** Reads and writes JSON as Python does, which has words for the numbers that are not finite. */
private[spark] object Json {
  private val mapper = JsonMapper.builder
    .addModule(DefaultScalaModule)
    .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
    .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
    .build

  def read(text: String): JsonNode = mapper.readTree(text)

  def write(value: Any): String = mapper.writeValueAsString(value)
}

/**
 * Saves a stage just as the Python client does, whose classes have the same names. Params go in
 * Spark's own metadata, and anything else in a folder.
 */
trait Persistent extends StageParams with MLWritable {
  /** Writes what the stage holds beyond params that fit in JSON. */
  private[spark] def saveContents(spark: SparkSession, folder: String): Unit

  private[spark] final def writer: MLWriter = new MLWriter {
    override protected def saveImpl(path: String): Unit = {
      def plain(value: Param[Any] => Option[Any]) = {
        val found = params.flatMap(one => value(getParam(one.name)).map(one.name -> _))
        found.filterNot { case (_, held) => held == null || held.isInstanceOf[Params] }.toMap
      }
      val metadata = Map[String, Any](
        "class" -> Persistent.this.getClass.getName,
        "timestamp" -> System.currentTimeMillis,
        "sparkVersion" -> sparkSession.version,
        "uid" -> uid,
        "paramMap" -> plain(get(_)),
        "defaultParamMap" -> plain(getDefault(_)),
        Persistence.FormatKey -> Persistence.Format)
      val line = sparkSession.createDataset(List(Json.write(metadata)))(Encoders.STRING)
      line.coalesce(1).write.text(Persistence.child(path, "metadata"))
      saveContents(sparkSession, Persistence.child(path, "data"))
    }
  }

  private[spark] final def restoreParams(metadata: JsonNode): Unit = {
    def saved(key: String) = metadata.path(key).fieldNames.asScala.map { name =>
      if (!hasParam(name)) {
        throw new InvalidInputException(
          s"the saved ${getClass.getSimpleName} has the unknown param $name: upgrade Ballast's jar")
      }
      (getParam(name), Persistence.decode(getParam(name), metadata.get(key).get(name)))
    }
    for ((param, value) <- saved("defaultParamMap")) setDefault(param, value)
    for ((param, value) <- saved("paramMap")) set(param, value)
    if (metadata.path(Persistence.FormatKey).asInt == 1) {
      for ((name, value) <- format1Defaults if !isDefined(getParam(name))) set(name, value)
    }
  }
}

/** Is the companion of a class that can be loaded. */
abstract class PersistentCompanion[T <: Persistent: ClassTag] private[spark] ()
    extends MLReadable[T]
    with Serializable {

  /** Makes an instance from what `saveContents` wrote. */
  private[spark] def create(uid: String, spark: SparkSession, folder: String): T

  override def read: MLReader[T] = new MLReader[T] {
    override def load(path: String): T = {
      val metadata = Persistence.metadata(sparkSession, path)
      val held = metadata.path("class").asText
      val wanted: Class[_] = classTag[T].runtimeClass
      if (held != wanted.getName) {
        throw new InvalidInputException(s"$path holds a $held, not a ${wanted.getSimpleName}")
      }
      val format = metadata.path(Persistence.FormatKey).asInt
      if (format > Persistence.Format) {
        throw new InvalidInputException(s"$path has format $format: upgrade Ballast's jar")
      }
      val stage = create(metadata.path("uid").asText, sparkSession, Persistence.child(path, "data"))
      stage.restoreParams(metadata)
      stage
    }
  }
}

private[spark] object Persistence {
  val FormatKey = "ballastFormat"
  val Format = 2

  def child(path: String, name: String): String = new Path(path, name).toString

  def metadata(spark: SparkSession, path: String): JsonNode =
    Json.read(spark.read.text(child(path, "metadata")).first().getString(0))

  def decode(param: Param[_], value: JsonNode): Any = param match {
    case _: DoubleParam => value.asDouble
    case _: LongParam => value.bigIntegerValue.longValue // Python's seeds go up to 2^64.
    case _ => param.jsonDecode(value.toString)
  }
}
