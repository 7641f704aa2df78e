package ballast.spark.undersample

import scala.annotation.tailrec
import scala.collection.JavaConverters._

import ballast.spark.{PreconditionException, StageParams, UndersamplingParams}
import ballast.spark.frames.{Columns, FrameSource, Snapshot, Survey}
import ballast.spark.oversample.Balanced
import ballast.spark.rpc.{Cleanup, Job}
import io.ballast.v1.{PlanUndersamplingRequest, UndersamplingStep}
import org.apache.spark.sql.Dataset

/** Undersamples a DataFrame, by carrying out the steps that planning.proto defines. */
private[spark] object Thinned {
  /** Works as [[Balanced.apply]] does. */
  def apply(stage: UndersamplingParams, dataset: Dataset[_], failFast: Boolean): Balanced =
    stage.spelling {
      val spec = stage.jobSpec(dataset.schema)
      val label = spec.getUndersample.getLabel
      val request = PlanUndersamplingRequest.newBuilder.setOptions(spec.getUndersample)
      request.setExactText(spec.getInput.getExactText)
      request.addAllColumns(Columns.described(dataset.schema).asJava)
      for (name <- stage.valueOf(stage.featuresCol)) {
        request.setFeatures(Columns.findVectors(dataset.schema, name))
      }
      val tasks = Balanced.checkedTasks(stage.valueOf(stage.numPartitions))
      val pool = StageParams.pool(stage, dataset)
      val snapshot = new Snapshot(dataset.toDF(), StageParams.checkpoints(stage))

      // Returns the last step, and the classes as they were last counted.
      @tailrec def follow(
          counts: Seq[Survey.ClassRows]): (UndersamplingStep, Seq[Survey.ClassRows]) = {
        val step =
          pool.run(pool.any())((_, daemon) => daemon.call(_.planUndersampling(request.build)))
        if (!step.hasCountClasses) (step, counts)
        else {
          val shards = Some(step.getCountClasses.getShards).filter(_ > 1)
          val shard = shards.map(new HashedRows(snapshot.frame, step.getHashSeed).shard)
          val counted = Survey.classes(snapshot.frame, label, step.getCountClasses, shard)
          request.addOutcomesBuilder().addAllClasses(counted.map(_.message).asJava)
          follow(counted)
        }
      }

      Cleanup.onFailure(snapshot.delete()) {
        val (step, counts) = follow(Nil)
        val rows = new HashedRows(snapshot.frame, step.getHashSeed)
        if (step.hasKeep) {
          step.getKeep.getWarningsList.asScala.foreach(stage.warn)
          val values = counts.map(one => one.text -> one.value).toMap
          new Balanced(rows.kept(label, step.getKeep, values), Nil, snapshot)
        } else if (step.hasRun) {
          val source = new FrameSource(rows.sorted, Some(counts.map(_.rows).sum))
          val planned = spec.setUndersample(step.getRun).build
          val job = Job.run(pool)(source.submit(_, planned))((finished, _) => finished)
          snapshot.delete()
          job.warnings.foreach(stage.warn)
          val range = Balanced.rangeOf(job, 0, job.info.getUndersample.getRowsOut, failFast)
          val kept = Balanced.read(dataset, List(range), dataset.schema, source.receipts, tasks)
          new Balanced(kept, List(job), snapshot)
        } else {
          throw new PreconditionException("the daemon plans an unknown step: upgrade Ballast's jar")
        }
      }
    }
}
