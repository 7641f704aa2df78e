package ballast.spark.rpc

import java.util.concurrent.TimeUnit.SECONDS

import ballast.spark.{BallastException, UnauthenticatedException, UnavailableException}
import io.ballast.v1.{BallastGrpc, GetServerInfoRequest, ServerInfo}
import io.grpc.{Metadata, Status, StatusException}
import io.grpc.stub.MetadataUtils

/**
 * Makes calls to one daemon, and repeats them while it is unavailable.
 *
 * It is immutable and holds no secret, so tasks can be given it.
 *
 * @param address  The address as the user gave it.
 * @param target   The address that is dialled.
 * @param security None for a private daemon.
 */
private[spark] final case class Connection(
    address: String,
    target: String,
    security: Option[Security],
    retrySeconds: Double) {
  import Connection._

  /** Returns a stub for one try of any call, with gRPC's own results and errors. */
  def stub(): Stub = {
    val headers = new Metadata
    security.flatMap(_.token()).foreach(token => headers.put(Authorization, s"Bearer $token"))
    BallastGrpc
      .newBlockingV2Stub(channel())
      .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
  }

  def retryTimer(): RetryTimer = new RetryTimer(target, retrySeconds)

  /** Makes a call, which must be safe to repeat. */
  def call[T](method: Stub => T): T = retryTimer().retry(method(stub()))

  /** Tries once to delete a job or a dataset, which would otherwise expire in time. */
  def discard(delete: Stub => Any): Unit =
    try delete(hurried())
    catch { case _: StatusException | _: BallastException => }

  /** Asks the daemon for its ServerInfo, without retries. */
  def probe(): ServerInfo =
    try hurried().getServerInfo(GetServerInfoRequest.getDefaultInstance)
    catch {
      case _: StatusException if Thread.interrupted() => throw new InterruptedException
      case error: StatusException if error.getStatus.getCode == Status.Code.UNAUTHENTICATED =>
        throw new UnauthenticatedException(error.getStatus.getDescription)
      case error: StatusException =>
        redial()
        throw new UnavailableException(
          s"cannot reach ballastd at $target (${RetryTimer.cause(error.getStatus)}); check the " +
            "address, that it is running, and whether it needs TLS")
    }

  /** Makes the next call dial afresh. Calls in progress go on. */
  def redial(): Unit = channel().enterIdle()

  /** Returns a copy that gives a lost daemon up soon, for work that something else will repeat. */
  def withFailoverTimeout: Connection = copy(retrySeconds = retrySeconds.min(FailoverSeconds))

  private def channel() = Channels.get(address, target, security.flatMap(_.tlsFiles()))

  private def hurried() = stub().withDeadlineAfter(Channels.AnswerSeconds, SECONDS)
}

private[spark] object Connection {
  type Stub = BallastGrpc.BallastBlockingV2Stub

  private val FailoverSeconds = 3.0
  private val Authorization = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER)
}
