package ballast.spark

import java.util.Locale

import scala.collection.JavaConverters._

import ballast.spark.frames.Columns
import ballast.spark.rpc.{Pool, Security}
import com.google.protobuf.Descriptors.{EnumValueDescriptor, FieldDescriptor}
import com.google.protobuf.Message
import io.ballast.v1.JobSpec
import org.apache.spark.ml.param.{Param, Params}
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.types.StructType
import org.slf4j.LoggerFactory

/** Maps labels, as text, to numbers. */
final class LabelMapParam[T] private[spark] (
    parent: Params,
    name: String,
    doc: String,
    parse: String => T)
    extends Param[Map[String, T]](parent, name, doc) {

  override def jsonEncode(value: Map[String, T]): String = Json.write(value)

  override def jsonDecode(json: String): Map[String, T] = {
    val entries = Json.read(json)
    entries.fieldNames.asScala.map(label => label -> parse(entries.get(label).asText)).toMap
  }
}

private[spark] object LabelMapParam {
  def fromJava[A, B](entries: java.util.Map[String, A])(unbox: A => B): Map[String, B] =
    entries.asScala.map { case (label, number) => label -> unbox(number) }.toMap
}

/** Says that a param sets the field at `path` in a JobSpec, and whether it names columns. */
private[spark] final case class OptionField(param: String, path: String, namesColumns: Boolean)

/** Turns a stage's params into a job's options. Params.scala declares them. */
trait StageParams extends Params {
  private[spark] def optionFields: Seq[OptionField] = Nil

  /** The defaults that have changed since `ballastFormat` 1, as they were then. */
  private[spark] def format1Defaults: Map[String, Any] = Map.empty

  private[spark] final def valueOf[T](param: Param[T]): Option[T] =
    get(param).orElse(getDefault(param)).filter(_ != null)

  /** A param that is unset is left to the daemon's default. */
  private[spark] final def jobSpec(
      schema: StructType,
      wanted: OptionField => Boolean = _ => true): JobSpec.Builder = {
    val spec = JobSpec.newBuilder
    for (field <- optionFields if wanted(field); value <- valueOf(getParam(field.param))) {
      val found = value match {
        case name: String if field.namesColumns && name.nonEmpty =>
          Columns.find(schema, name, field.param)
        case names: Array[String] if field.namesColumns =>
          names.map(Columns.find(schema, _, field.param))
        case other => other
      }
      StageParams.assign(spec, field.path.split('.').toList, field.param, found)
    }
    if (spec.getDevice.isEmpty) Security.variable("DEVICE").foreach(spec.setDevice)
    spec
  }

  /** Makes the errors of `work` name options as params. */
  private[spark] final def spelling[T](work: => T): T =
    try work
    catch { case error: BallastException => throw error.reworded(spell) }

  private[spark] final def warn(text: String): Unit =
    LoggerFactory.getLogger(getClass).warn(spell(text))

  private def spell(text: String): String =
    StageParams.Mention.replaceAllIn(text, { mention =>
      val (name, value) = (mention.group(1), Option(mention.group(2)))
      val field = optionFields.find(one => one.param == name || one.path.split('.').last == name)
      val spelt = field.fold(mention.matched)(_.param + value.fold("")("=" + _))
      scala.util.matching.Regex.quoteReplacement(spelt)
    })
}

private[spark] object StageParams {
  // A backtick right after a quote is part of a name from the user's data.
  private val Mention = "(?<!')`([a-z][a-z0-9_]*)(?:=([^`]+))?`".r

  /** Returns a stage's daemons. If none answers, it throws before Spark does any work. */
  def pool(stage: DaemonParams, frame: Dataset[_]): Pool = {
    import stage._
    val addresses = Pool.addresses(valueOf(server))
    if (addresses.isEmpty && !frame.sparkSession.sparkContext.master.startsWith("local")) {
      throw new InvalidInputException(
        "the executors of a cluster cannot reach a private daemon: set server, or BALLAST_SERVER")
    }
    def file(param: Param[String]) = valueOf(param).filter(_.nonEmpty)
    val security = Security(file(tokenFile), valueOf(tls), file(tlsCa), file(tlsCert), file(tlsKey))
    val pool = Pool.of(addresses, security, getRetrySeconds)
    pool.any()
    pool
  }

  def checkpoints(stage: DaemonParams): Boolean = !stage.valueOf(stage.checkpoint).contains(false)

  private def assign(to: Message.Builder, path: List[String], param: String, value: Any): Unit = {
    val field = to.getDescriptorForType.findFieldByName(path.head)
    def scalar(item: Any): AnyRef =
      if (field.getType == FieldDescriptor.Type.ENUM) choice(field, param, item.toString)
      else item.asInstanceOf[AnyRef]
    value match {
      case _ if path.size > 1 => assign(to.getFieldBuilder(field), path.tail, param, value)
      case entries: Map[_, _] =>
        for ((label, number) <- entries) {
          val entry = to.newBuilderForField(field)
          assign(entry, List("key"), param, label)
          assign(entry, List("value"), param, number)
          to.addRepeatedField(field, entry.build)
        }
      case items: Array[_] => items.foreach(item => to.addRepeatedField(field, scalar(item)))
      case _ => to.setField(field, scalar(value))
    }
  }

  /** Finds an enum's value as users write it: SCALING_MINMAX is minmax, and C_SVC is c-svc. */
  private def choice(field: FieldDescriptor, param: String, word: String): EnumValueDescriptor = {
    val values = field.getEnumType.getValues.asScala.toList
    val prefix = values.head.getName.stripSuffix("UNSPECIFIED")
    val words =
      values.tail.map(_.getName.stripPrefix(prefix).toLowerCase(Locale.ROOT).replace('_', '-'))
    if (!words.contains(word)) {
      throw new InvalidInputException(
        s"$param cannot be '$word': it must be one of ${words.mkString(", ")}")
    }
    values.tail(words.indexOf(word))
  }
}
