package ballast.spark.svm

import java.nio.ByteBuffer
import java.nio.channels.WritableByteChannel

import scala.collection.JavaConverters._
import scala.collection.mutable.ArrayBuffer

import ballast.spark.frames.{ArrowRows, BatchReader}
import ballast.spark.rpc.{Connection, Job, Pool, Transfer}
import io.ballast.v1.JobSpec
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.sql.Row
import org.apache.spark.sql.api.java.UDF1
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.util.SizeEstimator

/**
 * Computes a model's cells for each row, on an executor.
 *
 * @param outputs The params that name the columns to add, in order.
 */
private[spark] final class Scoring(file: Broadcast[ModelFile.Pieces], outputs: Seq[String])
    extends UDF1[Any, Row] {
  @transient private lazy val machine = Machine.of(file.value)
  @transient private lazy val slots = Scoring.slots(machine.labels)
  @transient private lazy val positions = machine.labels.map(slots.indexOf(_))

  override def call(features: Any): Row = cells(machine.score(machine.vectorOf(features)))

  /** Has daemons score the vectors in column `features`, and adds each row's cells as a struct. */
  def onDaemons(daemons: Seq[Connection], options: JobSpec, features: Int)(
      rows: Iterator[Row]): Iterator[Row] =
    Iterator.continually(gather(rows)).takeWhile(_.nonEmpty).flatMap { held =>
      val scores = predict(daemons, options, held.map(row => machine.vectorOf(row(features))))
      held.zip(scores).map { case (row, one) => Row.fromSeq(row.toSeq :+ cells(one)) }
    }

  private def cells(scores: Scores): Row = Row.fromSeq(outputs.map {
    case "predictionCol" => scores.prediction
    case "probabilityCol" => bySlot(scores.probabilities, 0)
    case _ if machine.labels.length == 2 =>
      bySlot(Array(scores.decisions(0), -scores.decisions(0)), Double.NegativeInfinity)
    case _ => bySlot(machine.votes(scores.decisions), 0)
  })

  private def bySlot(values: Array[Double], unused: Double): Vector = {
    val spread = Array.fill(slots.length)(unused)
    for (i <- values.indices) spread(positions(i)) = values(i)
    Vectors.dense(spread)
  }

  /** Holds back enough rows for one job. */
  private def gather(rows: Iterator[Row]): Seq[Row] = {
    val held = ArrayBuffer.empty[Row]
    var (bytes, rowBytes) = (0L, 0L)
    while (bytes < Scoring.JobBytes && rows.hasNext) {
      val row = rows.next()
      if (held.size % Scoring.RowsPerEstimate == 0) {
        rowBytes = SizeEstimator.estimate(row.toSeq.toArray)
      }
      held += row
      bytes += rowBytes
    }
    held.toVector
  }

  private def writeModel(channel: WritableByteChannel): Unit =
    file.value.foreach(piece => channel.write(ByteBuffer.wrap(piece)))

  private def writeVectors(rows: Seq[Vector])(channel: WritableByteChannel): Unit = {
    val schema = new StructType().add(machine.inputColumn, VectorType)
    val convert = CatalystTypeConverters.createToCatalystConverter(VectorType)
    val sized = UnsafeProjection.create(schema) // Its rows tell where to cut the batches.
    val converted = rows.iterator.map(row => sized(InternalRow(convert(row))))
    ArrowRows.write(converted, schema, "UTC", channel)
  }

  private def predict(daemons: Seq[Connection], base: JobSpec, rows: Seq[Vector]): Seq[Scores] = {
    val spec = base.toBuilder
    spec.getPredictBuilder.setDecisionValues(true).setProbability(machine.hasProbabilities)
    Job.run(Pool.onExecutor(daemons)) { connection =>
      Transfer.withFile(connection, "model")(writeModel) { model =>
        spec.getPredictBuilder.getModelBuilder.setDatasetId(model)
        Transfer.withFile(connection, "the vectors")(writeVectors(rows)) {
          Job.submit(connection, spec.build, _)
        }
      }
    } { (job, connection) =>
      val reader = new BatchReader(connection, job.id, 0, rows.size.toLong)
      try reader.batches.flatMap(read(reader.names, _)).toVector
      finally {
        reader.close()
        job.delete()
      }
    }
  }

  private def read(names: Seq[String], batch: ColumnarBatch): Iterator[Scores] = {
    def named(prefix: String) = names.indices.filter(names(_).startsWith(prefix)).toArray
    val (decisions, probabilities) = (named("decision"), named("probability"))
    val prediction = names.indexOf("prediction")
    batch.rowIterator.asScala.map { row =>
      new Scores(
        row.getDouble(prediction),
        decisions.map(row.getDouble),
        probabilities.map(row.getDouble))
    }
  }
}

private[spark] object Scoring {
  private val JobBytes = 64 << 20
  private val RowsPerEstimate = 64
  // Labels from here up are not taken for indices.
  private val MostSlots = 1000

  /**
   * Returns the label that each position in a row's scores stands for. Spark's evaluators use a
   * label as that index, so it is its own position where it can be.
   */
  def slots(labels: Array[Double]): Array[Double] = {
    val sorted = labels.clone()
    java.util.Arrays.sort(sorted)
    val areIndices = sorted.forall(label => label >= 0 && label < MostSlots && label.isWhole)
    if (areIndices) Array.tabulate(sorted.last.toInt + 1)(_.toDouble) else sorted
  }
}
