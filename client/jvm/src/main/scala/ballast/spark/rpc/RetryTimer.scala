package ballast.spark.rpc

import scala.annotation.tailrec
import scala.util.Random

import ballast.spark.{BallastException, ResourceException, UnavailableException}
import io.grpc.{Status, StatusException}
import io.grpc.Status.Code

/** Pauses between the tries of one operation, and gives up once it stops advancing. */
private[spark] final class RetryTimer(target: String, seconds: Double) {
  import RetryTimer._

  private var deadline: Option[Double] = None
  private var pauseSeconds = FirstPause
  private var resets = 0

  def advanced(): Unit = {
    deadline = None
    pauseSeconds = FirstPause
    resets = 0
  }

  /** Waits for the next try. Returns false if there is to be none. */
  def pause(): Boolean = {
    deadline = deadline.orElse(Some(now() + seconds))
    val left = deadline.get - now()
    Thread.sleep((1000 * left.min(pauseSeconds * (1 + Random.nextDouble()) / 2)).toLong.max(0))
    pauseSeconds = LongestPause.min(2 * pauseSeconds)
    left > 0
  }

  /** Runs `work` until it succeeds, or fails in a way that another try would not mend. */
  @tailrec def retry[T](work: => T): T = {
    val result = try Right(work) catch { case error: StatusException => Left(error.getStatus) }
    result match {
      case Right(value) => value
      case Left(status) =>
        pauseOrThrow(status)
        retry(work)
    }
  }

  private def pauseOrThrow(status: Status): Unit = {
    if (isTooLarge(status)) {
      throw new ResourceException(
        "a proxy in front of the daemon refused the request as too large (HTTP 413); raise the " +
          "proxy's limit, which nginx calls client_max_body_size")
    }
    val broken = status.getCode == Code.UNAVAILABLE || status.getCode == Code.CANCELLED
    // When its buffers are full, gRPC resets any stream, not only the one that filled them.
    val full = status.getCode == Code.RESOURCE_EXHAUSTED && details(status).contains(Reset)
    if (isProxyReset(status)) resets += 1
    else if (!broken && !full) throw BallastException.of(status.getCode, details(status))
    if (resets >= MostResets || !pause()) {
      throw new UnavailableException(s"ballastd at $target is unavailable: ${cause(status)}")
    }
  }
}

private[spark] object RetryTimer {
  private val FirstPause = 0.05
  private val LongestPause = 1.0
  // A proxy that keeps resetting a call has a limit that waiting will not lift.
  private val MostResets = 5
  // These are grpc-java's words for a reset stream, a closed channel, and an answer in plain HTTP.
  private val Reset = "RST_STREAM"
  private val Abandoned = "Channel shutdownNow"
  private val HttpAnswer = "HTTP status code (\\d+)".r.unanchored

  def now(): Double = System.nanoTime() / 1e9

  /** Returns whether a proxy refused or reset a call, as it does at its size and time limits. */
  def isStoppedByProxy(status: Status): Boolean = isTooLarge(status) || isProxyReset(status)

  def cause(status: Status): String = details(status) match {
    case text if isProxyReset(status) =>
      "the call was reset, most likely by a proxy in front of the daemon; raise the proxy's " +
        "limits on a request's size and time, which nginx calls client_max_body_size and " +
        s"grpc_read_timeout ($text)"
    case HttpAnswer(code) => s"a proxy or a web server answered with HTTP $code"
    case _ if status.getCode == Code.UNIMPLEMENTED => "another service answers there"
    case text if status.getCode == Code.DEADLINE_EXCEEDED || text.contains(Abandoned) =>
      s"no answer in ${Channels.AnswerSeconds} s"
    case text => Option(status.getCause).flatMap(one => Option(one.getMessage)).getOrElse(text)
  }

  private def details(status: Status) = Option(status.getDescription).getOrElse("")

  private def isProxyReset(status: Status) =
    status.getCode == Code.INTERNAL && details(status).contains(Reset)

  private def isTooLarge(status: Status) = details(status).startsWith("HTTP status code 413")
}
