package ballast.spark.frames

import java.nio.ByteOrder

import scala.collection.JavaConverters._

import org.apache.arrow.vector._
import org.apache.arrow.vector.complex.{ListVector, MapVector, StructVector}
import org.apache.spark.sql.vectorized.{ArrowColumnVector, ColumnarArray}

/**
 * Gives Spark the columns of an Arrow batch. Spark's ArrowColumnVector checks each cell's validity
 * twice, and its buffer's reference count too, so numbers and vectors of them bypass it.
 */
private[frames] object ArrowColumns {
  /** The result is valid until the vector is loaded again or closed. */
  def of(vector: ValueVector): ArrowColumnVector = vector match {
    case _: Float4Vector | _: Float8Vector | _: IntVector | _: BigIntVector
        if vector.getValueCount > 0 && vector.getDataBuffer.capacity <= Int.MaxValue =>
      new Numbers(vector)
    case _: MapVector => new ArrowColumnVector(vector)
    case lists: ListVector => new Lists(lists)
    case structs: StructVector => new Structs(structs)
    case _ => new ArrowColumnVector(vector)
  }

  private final class Numbers(vector: ValueVector) extends ArrowColumnVector(vector) {
    private val hasNulls = vector.getNullCount > 0
    private val cells = vector.getDataBuffer
      .nioBuffer(0, vector.getDataBuffer.capacity.toInt)
      .order(ByteOrder.LITTLE_ENDIAN)

    override def isNullAt(row: Int): Boolean = hasNulls && vector.isNull(row)
    override def getInt(row: Int): Int = cells.getInt(4 * row)
    override def getLong(row: Int): Long = cells.getLong(8 * row)
    override def getFloat(row: Int): Float = cells.getFloat(4 * row)
    override def getDouble(row: Int): Double = cells.getDouble(8 * row)
  }

  private final class Lists(vector: ListVector) extends ArrowColumnVector(vector) {
    private val elements = of(vector.getDataVector)

    override def getArray(row: Int): ColumnarArray =
      if (isNullAt(row)) null
      else {
        val start = vector.getElementStartIndex(row)
        new ColumnarArray(elements, start, vector.getElementEndIndex(row) - start)
      }
  }

  private final class Structs(vector: StructVector) extends ArrowColumnVector(vector) {
    private val fields = vector.getChildrenFromFields.asScala.map(of(_)).toArray

    override def getChild(position: Int): ArrowColumnVector = fields(position)
  }
}
