package ballast.spark.frames

import java.nio.channels.WritableByteChannel

import org.apache.arrow.vector.VectorSchemaRoot
import org.apache.arrow.vector.ipc.ArrowStreamWriter
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.arrow.ArrowWriter
import org.apache.spark.sql.types.StructType

/** Writes Spark's rows as an Arrow stream, with Spark's own copy of Arrow. */
private[spark] object ArrowRows {
  private val BatchBytes = 4 << 20

  final case class Written(rows: Long, bytes: Long)

  def write(
      rows: Iterator[InternalRow],
      schema: StructType,
      timeZone: String,
      channel: WritableByteChannel): Written = {
    val allocator = SparkInternals.newAllocator()
    val root = VectorSchemaRoot.create(SparkInternals.arrowSchema(schema, timeZone), allocator)
    try {
      val (batch, stream) = (ArrowWriter.create(root), new ArrowStreamWriter(root, null, channel))
      val usualBytes = schema.defaultSize
      var count = 0L
      while (rows.hasNext) {
        var bytes = 0L
        while (bytes < BatchBytes && rows.hasNext) {
          val row = rows.next()
          batch.write(row)
          bytes += (row match {
            case sized: UnsafeRow => sized.getSizeInBytes
            case _ => usualBytes
          })
        }
        batch.finish()
        stream.writeBatch()
        count += root.getRowCount
        batch.reset()
      }
      stream.end()
      Written(count, stream.bytesWritten())
    } finally {
      root.close()
      allocator.close()
    }
  }
}
