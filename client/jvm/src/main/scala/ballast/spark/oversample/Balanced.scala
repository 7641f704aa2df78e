package ballast.spark.oversample

import scala.collection.JavaConverters._

import ballast.spark.{InvalidInputException, OversamplingParams, StageParams}
import ballast.spark.frames.{Columns, JobRows, Receipt, RowRange, Snapshot}
import ballast.spark.rpc.{Cleanup, Job}
import org.apache.spark.sql.{DataFrame, Dataset}
import org.apache.spark.sql.functions.{col, lit}
import org.apache.spark.sql.types._

/** Holds a balanced DataFrame, and what it reads from. */
private[spark] final class Balanced(val frame: DataFrame, jobs: Seq[Job], snapshot: Snapshot) {
  def hasLostDaemon: Boolean = jobs.exists(_.daemon.hasEnded)

  def delete(): Unit = {
    snapshot.delete()
    jobs.foreach(_.delete())
  }
}

private[spark] object Balanced {
  private val Lineage = List(
    StructField("ballast_synthetic", BooleanType),
    StructField("ballast_base", LongType),
    StructField("ballast_neighbor", LongType),
    StructField("ballast_step", DoubleType))
  // A task that reads new rows gets at most about this much, and at least this many rows if it can.
  private val MostTaskBytes = 256 << 20
  private val LeastTaskRows = 20000

  /**
   * Balances a DataFrame. If that fails, or the thread is interrupted, no job is left running. The
   * original rows and the parents of the new rows come from one evaluation of `dataset`.
   *
   * @param failFast Whether a reader gives a lost daemon up soon, as the caller can start over.
   */
  def apply(stage: OversamplingParams, dataset: Dataset[_], failFast: Boolean): Balanced =
    stage.spelling {
      // The defaults of these two params are for one label.
      val hasLabels = stage.valueOf(stage.labelCols).exists(_.nonEmpty)
      val unused = if (stage.isSet(stage.method)) Set("labelCol") else Set("labelCol", "method")
      val spec = stage.jobSpec(dataset.schema, field => !(hasLabels && unused(field.param))).build
      val features = stage.valueOf(stage.featuresCol).map(Columns.findVectors(dataset.schema, _))
      val tasks = checkedTasks(stage.valueOf(stage.numPartitions))
      val pool = StageParams.pool(stage, dataset)
      val snapshot = new Snapshot(dataset.toDF(), StageParams.checkpoints(stage))
      val balancer = new Balancer(snapshot.frame, spec, pool)

      Cleanup.onFailure { balancer.deleteJobs(); snapshot.delete() } {
        val result = balancer.followPlan(features, stage.valueOf(stage.numShares))
        balancer.jobs.flatMap(_.warnings).distinct.foreach(stage.warn)

        val ranges = result.getRangesList.asScala.toList.map { range =>
          rangeOf(balancer.jobs(range.getJob), range.getBeginRow, range.getEndRow, failFast)
        }
        val nullable = result.getNullableColumnsList.asScala.toSet
        val fields = dataset.schema.map(f => f.copy(nullable = f.nullable || nullable(f.name)))
        val lineage = if (spec.getOversample.getLineage) Lineage else Nil
        val schema = StructType(fields ++ lineage)
        val rows = read(dataset, ranges, schema, balancer.sources.head.receipts, tasks)

        if (!result.getOriginals) snapshot.delete()
        val frame = if (result.getOriginals) marked(snapshot.frame, lineage).union(rows) else rows
        new Balanced(frame, balancer.jobs, snapshot)
      }
    }

  def checkedTasks(tasks: Option[Int]): Option[Int] = {
    for (count <- tasks if count < 1) {
      throw new InvalidInputException(s"numPartitions must be at least 1, not $count")
    }
    tasks
  }

  def rangeOf(job: Job, begin: Long, end: Long, failFast: Boolean): RowRange = {
    val own = job.daemon.connection
    RowRange(if (failFast) own.withFailoverTimeout else own, job.id, begin, end)
  }

  private def marked(originals: DataFrame, lineage: Seq[StructField]): DataFrame = {
    val cells = lineage.map { field =>
      lit(if (field.dataType == BooleanType) false else null).cast(field.dataType).as(field.name)
    }
    if (cells.isEmpty) originals else originals.select(col("*") +: cells: _*)
  }

  /** Reads jobs' rows lazily. Without `tasks`, their number follows from what was `sent`. */
  def read(
      input: Dataset[_],
      ranges: Seq[RowRange],
      schema: StructType,
      sent: Seq[Receipt],
      tasks: Option[Int]): DataFrame = {
    val rows = ranges.map(_.size).sum.toDouble
    val bytes = rows * sent.map(_.bytes).sum / sent.map(_.rows).sum
    val byInput = sent.size.min((rows / LeastTaskRows).ceil.toInt)
    val count = tasks.getOrElse((bytes / MostTaskBytes).ceil.toInt.max(byInput).max(1))
    val spark = input.sparkSession
    spark.baseRelationToDataFrame(new JobRows(spark, ranges, schema, bytes.toLong, count))
  }
}
