package ballast.spark.frames

import scala.collection.JavaConverters._

import ballast.spark.InternalException
import ballast.spark.rpc.{Cleanup, Connection, Download}
import io.ballast.v1.ReadRowsRequest
import org.apache.arrow.vector.{VectorLoader, VectorSchemaRoot}
import org.apache.arrow.vector.ipc.ReadChannel
import org.apache.arrow.vector.ipc.message.{MessageMetadataResult, MessageSerializer}
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/** Reads a range of a job's rows, and resumes a broken download. It must be closed. */
private[spark] final class BatchReader(connection: Connection, job: String, begin: Long, end: Long)
    extends AutoCloseable {
  private val allocator = SparkInternals.newAllocator()
  private val timer = connection.retryTimer()
  private var position = begin
  private var current: Option[(Download, VectorSchemaRoot)] = None

  /** Each batch is valid until the iterator is used again. */
  val batches: Iterator[ColumnarBatch] =
    Iterator.continually(timer.retry(next())).takeWhile(_.isDefined).map(_.get)

  /** The names of the columns of the current batch. */
  def names: Seq[String] = current.get._2.getSchema.getFields.asScala.map(_.getName).toList

  override def close(): Unit = {
    hangUp()
    allocator.close()
  }

  private def next(): Option[ColumnarBatch] = Cleanup.onFailure(hangUp()) {
    val (download, root) = current.getOrElse(open())
    val channel = new ReadChannel(download)
    val batch = Option(MessageSerializer.readMessage(channel)).map { message =>
      load(message, channel, root)
      position += root.getRowCount
      timer.advanced()
      val columns = root.getFieldVectors.asScala.map(ArrowColumns.of(_))
      new ColumnarBatch(columns.toArray[ColumnVector], root.getRowCount)
    }
    if (batch.isEmpty) {
      download.drain(identity) // On to the trailer.
      hangUp()
    }
    batch
  }

  /** Arrow's own stream reader would leak the batch's memory if the download broke within it. */
  private def load(message: MessageMetadataResult, from: ReadChannel, to: VectorSchemaRoot) = {
    val size = message.getMessageBodyLength
    val body = allocator.buffer(size)
    Cleanup.onFailure(body.close()) {
      if (from.readFully(body, size) != size) {
        throw new InternalException(s"the rows from ${connection.target} end within a batch")
      }
    }
    val batch = MessageSerializer.deserializeRecordBatch(message.getMessage, body)
    try new VectorLoader(to).load(batch) finally batch.close()
  }

  private def open(): (Download, VectorSchemaRoot) = {
    val request = ReadRowsRequest.newBuilder.setJobId(job)
    request.getArrowBuilder.setBeginRow(position).setEndRow(end)
    val download = new Download(connection.target, connection.stub().readRows(request.build))
    Cleanup.onFailure(download.close()) {
      val schema = MessageSerializer.deserializeSchema(new ReadChannel(download))
      current = Some((download, VectorSchemaRoot.create(schema, allocator)))
    }
    current.get
  }

  private def hangUp(): Unit = {
    for ((download, root) <- current) {
      download.close()
      root.close()
    }
    current = None
  }
}
