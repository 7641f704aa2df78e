package ballast.spark.oversample

import scala.annotation.tailrec
import scala.collection.JavaConverters._

import ballast.spark.{InvalidInputException, PreconditionException}
import ballast.spark.frames.{Columns, FrameSource, Survey}
import ballast.spark.frames.Columns.column
import ballast.spark.rpc.{Connection, Job, Pool}
import io.ballast.v1.{JobSpec, OversampleOptions, PlanOutcome, PlanOversamplingRequest, PlanStep}
import io.ballast.v1.{Job => JobInfo}
import io.ballast.v1.PlanStep.StepCase
import org.apache.spark.sql.{Column, DataFrame}
import org.apache.spark.sql.functions.{approx_count_distinct, count, lit, pmod, xxhash64}

/** Carries out the steps of the daemon's plan for one DataFrame. planning.proto defines them. */
private[spark] final class Balancer(frame: DataFrame, spec: JobSpec, pool: Pool) {
  private val label = spec.getOversample.getLabel
  private var shard: Option[Column] = None
  private var labels = Map.empty[String, Any] // Each label's value, by its text.

  /** These are of the last run. */
  var jobs: Vector[Job] = Vector.empty
  var sources: Vector[FrameSource] = Vector.empty

  /** Returns the last step, which describes the result. */
  def followPlan(features: Option[String], shares: Option[Int]): PlanStep.Result = {
    val request = PlanOversamplingRequest.newBuilder.setOptions(spec.getOversample)
    request.setExactText(spec.getInput.getExactText).setDaemons(pool.connections.size)
    features.foreach(request.setFeatures)
    shares.foreach(request.setShares)
    request.addAllColumns(Columns.described(frame.schema).asJava)

    @tailrec def follow(): PlanStep.Result = {
      val step = pool.run(pool.any())((_, daemon) => daemon.call(_.planOversampling(request.build)))
      if (step.hasResult) step.getResult
      else {
        val outcome = request.addOutcomesBuilder()
        step.getStepCase match {
          case StepCase.COUNT_CLASSES => countClasses(step.getCountClasses, outcome)
          case StepCase.COUNT_VALUES => countValues(step.getCountValues, outcome)
          case StepCase.SAMPLE => sample(step.getSample, outcome)
          case StepCase.RUN => run(step.getRun, outcome)
          case _ =>
            throw new PreconditionException(
              "the daemon plans an unknown step: upgrade Ballast's jar")
        }
        follow()
      }
    }
    follow()
  }

  def deleteJobs(): Unit = {
    jobs.foreach(_.delete())
    jobs = Vector.empty
  }

  private def countClasses(step: PlanStep.CountClasses, outcome: PlanOutcome.Builder): Unit = {
    if (step.getShards > 1) {
      shard = Some(pmod(xxhash64(column(spec.getOversample.getGroup)), lit(step.getShards)))
    }
    val noLabel = "__ballast_label"
    val counts =
      if (!step.getIgnoreLabel) Survey.classes(frame, label, step, shard)
      else Survey.classes(frame.withColumn(noLabel, lit("")), noLabel, step, None)
    labels = counts.map(one => one.text -> one.value).toMap
    outcome.addAllClasses(counts.map(_.message).asJava)
  }

  private def countValues(step: PlanStep.CountValues, outcome: PlanOutcome.Builder): Unit = {
    val cells = step.getColumnsList.asScala.toList.map(column).flatMap { one =>
      List(count(one), approx_count_distinct(one, step.getRelativeError))
    }
    val counts = frame.select(cells: _*).head()
    for (first <- 0 until counts.size by 2) {
      val counted = outcome.addValuesBuilder()
      counted.setCells(counts.getLong(first)).setDistinct(counts.getLong(first + 1))
    }
  }

  private def sample(step: PlanStep.Sample, outcome: PlanOutcome.Builder): Unit = {
    val columns = step.getColumnsList.asScala.toList.map(column)
    val rows = frame.select(columns :+ lit(0).as(step.getOptions.getLabel): _*)
    val source = new FrameSource(rows.limit(step.getMaxRows.toInt))
    Job.run(pool)(source.submit(_, specOf(step.getOptions))) { (job, _) =>
      job.delete()
      outcome.addSummaries(job.info.getOversample)
    }
  }

  private def run(step: PlanStep.Run, outcome: PlanOutcome.Builder): Unit = {
    deleteJobs()
    val planned = step.getJobsList.asScala.toVector
    sources = planned.map(one => new FrameSource(rowsOf(one), Some(one.getRows)))
    def submit(index: Int): Connection => JobInfo =
      sources(index).submit(_, specOf(planned(index).getOptions))

    // A daemon may be lost with a finished job while others work. That job runs again too.
    @tailrec def awaitAll(confirms: Boolean): Unit = {
      val before = jobs.map(_.id)
      for (index <- jobs.indices) {
        jobs = jobs.updated(index, Job.await(pool, jobs(index), submit(index))((job, _) => job))
      }
      if (jobs.size > 1 && !(confirms && jobs.map(_.id) == before)) awaitAll(confirms = true)
    }

    try {
      for (index <- planned.indices) jobs :+= Job.start(pool)(submit(index))
      awaitAll(confirms = false)
      jobs.foreach(job => outcome.addSummaries(job.info.getOversample))
    } catch {
      case _: InvalidInputException if step.getTentative =>
        deleteJobs()
        outcome.setRefused(true)
    }
  }

  private def rowsOf(planned: PlanStep.Job): DataFrame = {
    val wanted = planned.getLabelsList.asScala.toList.map(labels)
    val rows =
      if (wanted.isEmpty) frame else frame.where(Survey.classKey(frame, label).isin(wanted: _*))
    shard.filter(_ => planned.hasShard).fold(rows)(one => rows.where(one === planned.getShard))
  }

  private def specOf(options: OversampleOptions) = spec.toBuilder.setOversample(options).build
}
