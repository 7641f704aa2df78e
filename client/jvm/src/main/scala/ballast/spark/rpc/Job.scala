package ballast.spark.rpc

import java.util.UUID

import scala.collection.JavaConverters._

import ballast.spark.{BallastException, ShutDownException}
import io.ballast.v1.{DeleteJobRequest, JobSpec, SubmitJobRequest, WatchJobRequest}
import io.ballast.v1.{Job => JobInfo}
import io.grpc.Status

/** Refers to a job, as it was last seen. Its daemon keeps the result until it expires. */
private[spark] final case class Job(daemon: DaemonInstance, info: JobInfo) {
  def id: String = info.getId

  def warnings: Seq[String] = info.getWarningsList.asScala.toList

  def delete(): Unit =
    daemon.connection.discard(_.deleteJob(DeleteJobRequest.newBuilder.setId(id).build))
}

private[spark] object Job {
  // How a daemon that cannot keep its jobs cancels them, as distinct from a caller doing so.
  private val ShutDown = "the daemon shut down"

  /** Submits a job that reads a dataset. */
  def submit(connection: Connection, spec: JobSpec, dataset: String): JobInfo = {
    val request = SubmitJobRequest.newBuilder.setSpec(spec).setRequestId(UUID.randomUUID.toString)
    request.getSpecBuilder.getInputBuilder.setDatasetId(dataset)
    connection.call(_.submitJob(request.build))
  }

  /** Returns as soon as a daemon has accepted the job that `submit` submits. */
  def start(pool: Pool)(submit: Connection => JobInfo): Job =
    pool.run(pool.next())((daemon, connection) => Job(daemon, submit(connection)))

  /**
   * Waits for a job to succeed, and then runs `finish`. If its daemon is lost, `submit` starts the
   * job again on another. If anything fails, or the thread is interrupted, the job is deleted.
   */
  def await[T](pool: Pool, started: Job, submit: Connection => JobInfo)(
      finish: (Job, Connection) => T): T = {
    val outcome = pool.run(started.daemon) { (daemon, connection) =>
      val submitted = if (daemon eq started.daemon) started else Job(daemon, submit(connection))
      Cleanup.onFailure(submitted.delete()) {
        val job = Job(daemon, watch(connection, submitted.id))
        if (job.info.getError.getMessage.endsWith(ShutDown)) {
          throw new ShutDownException(
            s"ballastd at ${connection.target} shut down during job ${job.id}")
        }
        if (job.info.hasError) Left(job) else Right(finish(job, connection))
      }
    }
    outcome match {
      case Right(result) => result
      case Left(job) => // A job's own error is final, whatever its code.
        job.delete()
        val error = job.info.getError
        throw BallastException.of(Status.fromCodeValue(error.getCode).getCode, error.getMessage)
    }
  }

  /** Starts a job, and awaits it. */
  def run[T](pool: Pool)(submit: Connection => JobInfo)(finish: (Job, Connection) => T): T =
    await(pool, start(pool)(submit), submit)(finish)

  private def isFinished(info: JobInfo): Boolean =
    info.getState != JobInfo.State.QUEUED && info.getState != JobInfo.State.RUNNING

  private def watch(connection: Connection, id: String): JobInfo = {
    val timer = connection.retryTimer()
    timer.retry {
      val call = connection.stub().watchJob(WatchJobRequest.newBuilder.setId(id).build)
      try {
        val updates = Iterator.continually(call.read()).takeWhile(_ != null)
        val finished = updates.map { update => timer.advanced(); update }.filter(isFinished)
        finished.toList.lastOption.getOrElse {
          throw Status.UNAVAILABLE.withDescription("the watch of a job ended early").asException
        }
      } finally call.cancel("the watch has ended", null)
    }
  }
}

private[spark] object Cleanup {
  /** Runs `undo` only if `work` throws. */
  def onFailure[T](undo: => Unit)(work: => T): T =
    try work
    catch { case error: Throwable => undo; throw error }
}
