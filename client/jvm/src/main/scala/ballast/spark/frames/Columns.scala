package ballast.spark.frames

import ballast.spark.InvalidInputException
import io.ballast.v1.PlanOversamplingRequest.{Column => PlannedColumn}
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.sql.{Column, functions}
import org.apache.spark.sql.types._

/** Finds a DataFrame's columns. */
private[spark] object Columns {
  /** Returns the column of exactly this name, even if it has dots. */
  def column(name: String): Column = functions.col("`" + name.replace("`", "``") + "`")

  /** Returns the DataFrame's spelling of a name, since Spark ignores case. */
  def find(schema: StructType, name: String, param: String): String = {
    val alike = schema.fieldNames.filter(_.equalsIgnoreCase(name))
    val found = if (alike.contains(name)) alike.filter(_ == name) else alike
    if (found.length != 1) {
      val problem = if (found.isEmpty) "no column" else "several columns"
      val columns = schema.fieldNames.mkString(", ")
      throw new InvalidInputException(
        s"$param is '$name', which names $problem; the columns are $columns")
    }
    found.head
  }

  def isVector(kind: DataType): Boolean = kind match {
    case ArrayType(_: DecimalType, _) => false
    case ArrayType(_: NumericType, _) => true
    case _ => kind == VectorType
  }

  /** Returns the columns as a request for a plan lists them. */
  def described(schema: StructType): Seq[PlannedColumn] = schema.map { field =>
    val kind = field.dataType match {
      case ByteType | ShortType | IntegerType | LongType => PlannedColumn.Type.INTEGER
      case _: NumericType => PlannedColumn.Type.FRACTIONAL
      case _: StringType => PlannedColumn.Type.TEXT
      case other if isVector(other) => PlannedColumn.Type.VECTOR
      case _ => PlannedColumn.Type.TYPE_UNSPECIFIED
    }
    PlannedColumn.newBuilder.setName(field.name).setType(kind).build
  }

  def findVectors(schema: StructType, name: String): String = {
    val found = schema(find(schema, name, "featuresCol"))
    if (!isVector(found.dataType)) {
      throw new InvalidInputException(
        s"featuresCol '${found.name}' must hold vectors or numeric arrays, not " +
          found.dataType.simpleString)
    }
    found.name
  }
}
