package ballast.spark.frames

import java.util.Arrays

import scala.collection.AbstractIterator

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET

/**
 * Packs rows into large arrays of bytes. Spark's own checkpoint keeps two objects for each row, and
 * collecting the garbage among those takes longer than reading the table.
 *
 * A block holds UnsafeRows, each after its size. That takes eight bytes, so the rows stay aligned.
 */
private[frames] object RowBlocks {
  private val SizeBytes = 8
  private val FirstBytes = 64 << 10
  // With its header, such an array just fills whole regions of a G1 heap, and is never moved.
  private val MostBytes = (8 << 20) - 64

  def pack(rows: Iterator[InternalRow], schema: StructType): Iterator[Array[Byte]] =
    new AbstractIterator[Array[Byte]] {
      private lazy val toUnsafe = UnsafeProjection.create(schema)
      private var capacity = FirstBytes
      private var pending: UnsafeRow = _ // It has been read, but is in no block yet.

      override def hasNext: Boolean = {
        if (pending == null && rows.hasNext) {
          pending = rows.next() match {
            case row: UnsafeRow => row
            case row => toUnsafe(row)
          }
        }
        pending != null
      }

      override def next(): Array[Byte] = {
        if (!hasNext) throw new NoSuchElementException
        val block = new Array[Byte](capacity.max(SizeBytes + pending.getSizeInBytes))
        var used = 0
        while (hasNext && pending.getSizeInBytes <= block.length - used - SizeBytes) {
          val start = BYTE_ARRAY_OFFSET.toLong + used
          Platform.putInt(block, start, pending.getSizeInBytes)
          pending.writeToMemory(block, start + SizeBytes)
          used += SizeBytes + pending.getSizeInBytes
          pending = null
        }
        capacity = (capacity * 4).min(MostBytes)
        if (used < block.length - block.length / 8) Arrays.copyOf(block, used) else block
      }
    }

  /** Each row is valid until the iterator is used again. A size of 0 ends a block early. */
  def unpack(blocks: Iterator[Array[Byte]], width: Int): Iterator[InternalRow] =
    new AbstractIterator[InternalRow] {
      private val row = new UnsafeRow(width)
      private var block = Array.emptyByteArray
      private var used = 0

      private def nextSize: Int =
        if (used > block.length - SizeBytes) 0
        else Platform.getInt(block, BYTE_ARRAY_OFFSET.toLong + used)

      override def hasNext: Boolean = {
        while (nextSize == 0 && blocks.hasNext) {
          block = blocks.next()
          used = 0
        }
        nextSize > 0
      }

      override def next(): InternalRow = {
        if (!hasNext) throw new NoSuchElementException
        row.pointTo(block, BYTE_ARRAY_OFFSET.toLong + used + SizeBytes, nextSize)
        used += SizeBytes + row.getSizeInBytes
        row
      }
    }
}
