package ballast.spark.frames

import scala.util.control.NonFatal

import ballast.spark.{BallastException, PreconditionException, UnavailableException}
import ballast.spark.rpc.{Connection, Job, Transfer}
import io.ballast.v1.{GetServerInfoRequest, JobSpec, PartAttempt}
import io.ballast.v1.{Job => JobInfo}
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType

/** Says which attempt of a partition arrived. It is all that the driver sees of those rows. */
private[spark] final case class Receipt(part: Int, attempt: Long, rows: Long, bytes: Long)

/**
 * Sends a DataFrame as a job's input. Each partition is a part.
 *
 * Spark collects the receipt of one attempt of each task, and only those attempts are sealed into
 * the dataset. So a task that is retried, or runs twice at once, adds its rows once.
 */
private[spark] final class FrameSource(frame: DataFrame, expectedRows: Option[Long] = None) {
  private var sent = Seq.empty[Receipt]

  /** Those of the last upload, with one for each partition. */
  def receipts: Seq[Receipt] = sent

  /** Uploads the rows, and submits a job that reads them. */
  def submit(connection: Connection, spec: JobSpec): JobInfo =
    Transfer.withDataset(connection, "the DataFrame")(send(connection, _)) {
      Job.submit(connection, spec, _)
    }

  private def send(connection: Connection, dataset: String): Seq[PartAttempt] = {
    val zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    val uploads = new UploadRDD(frame.queryExecution.toRdd, frame.schema, zone, connection, dataset)
    val outcomes =
      try uploads.collect().toList
      catch { case NonFatal(error) => throw withAdvice(error, connection) }
    sent = outcomes.map(_.fold(error => throw error.reworded("on an executor: " + _), identity))
    for (expected <- expectedRows if expected != sent.map(_.rows).sum) {
      throw new PreconditionException(
        s"the DataFrame gave $expected rows to send when they were counted, and then " +
          s"${sent.map(_.rows).sum}; leave the param checkpoint on")
    }
    for (receipt <- sent if receipt.rows > 0)
      yield PartAttempt.newBuilder.setPart(receipt.part).setAttempt(receipt.attempt).build
  }

  private def withAdvice(error: Throwable, connection: Connection): Throwable = {
    val advice =
      if (connection.security.isEmpty) {
        "a private daemon serves only its own machine and user, so set server"
      } else {
        "each executor needs a route to it, and the same TLS settings as the driver"
      }
    val lost = BallastException.causes(error).collectFirst { case e: UnavailableException => e }
    lost.fold(error)(_.reworded(message => s"on an executor: $message; $advice"))
  }
}

/** Uploads each partition. To repeat a broken upload, a task reads its partition again. */
private final class UploadRDD(
    rows: RDD[InternalRow],
    schema: StructType,
    timeZone: String,
    connection: Connection,
    dataset: String)
    extends RDD[Either[BallastException, Receipt]](rows) {

  override protected def getPartitions: Array[Partition] = rows.partitions

  override def compute(
      split: Partition,
      context: TaskContext): Iterator[Either[BallastException, Receipt]] =
    try Iterator(Right(upload(split, context)))
    catch {
      // Spark tries other executors, and then ends the stage, so that no other partition waits.
      case error: UnavailableException => throw error
      // Another attempt would only fill the log with stack traces.
      case error: BallastException => Iterator(Left(error))
    }

  private def upload(split: Partition, context: TaskContext): Receipt = {
    val readings = Iterator.continually(rows.iterator(split, context)).buffered
    if (readings.head.isEmpty) Receipt(split.index, 0, 0, 0)
    else {
      val reached = Tasks.connect(connection)
      val (attempt, written) = Transfer.uploadPart(reached, dataset, split.index) {
        ArrowRows.write(readings.next(), schema, timeZone, _)
      }
      Receipt(split.index, attempt.getAttempt, written.rows, written.bytes)
    }
  }
}

private[frames] object Tasks {
  /** Spark tries each task several times, and only the first try waits long for the daemon. */
  def connect(connection: Connection): Connection = {
    if (TaskContext.get().attemptNumber() > 0) {
      connection.withFailoverTimeout.call(_.getServerInfo(GetServerInfoRequest.getDefaultInstance))
    }
    connection
  }
}
