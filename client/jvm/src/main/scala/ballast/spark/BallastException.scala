package ballast.spark

import io.grpc.Status.Code

/** A call or a job failed. There is one subclass for each way in which a caller might respond. */
sealed abstract class BallastException(private var message: String) extends RuntimeException {
  override def getMessage: String = message

  private[spark] def reworded(change: String => String): this.type = {
    message = change(message)
    this
  }
}

/** An option, a column, a table or a model is not valid. */
final class InvalidInputException(text: String) extends BallastException(text)

/** A device is absent, the solver reached a limit, or a job lacks the requested result. */
final class PreconditionException(text: String) extends BallastException(text)

/** The dataset or job does not exist. It may have expired. */
final class NotFoundException(text: String) extends BallastException(text)

/** The token is missing or wrong. */
final class UnauthenticatedException(text: String) extends BallastException(text)

/** The caller may not do this. */
final class PermissionDeniedException(text: String) extends BallastException(text)

/** The job needs more memory or disk than the daemon has. */
final class ResourceException(text: String) extends BallastException(text)

/** No daemon could be reached, or could take the job, before the client gave up. */
sealed class UnavailableException(text: String) extends BallastException(text)

/** A daemon ended a job as it shut down. Its successor can run the job. */
private[spark] final class ShutDownException(text: String) extends UnavailableException(text)

/** The job was cancelled. */
final class CancelledException(text: String) extends BallastException(text)

/** A job ran out of time. */
final class DeadlineException(text: String) extends BallastException(text)

/** The daemon, its device or a transfer had a fault. */
final class InternalException(text: String) extends BallastException(text)

private[spark] object BallastException {
  def of(code: Code, message: String): BallastException = code match {
    case Code.INVALID_ARGUMENT | Code.OUT_OF_RANGE | Code.ALREADY_EXISTS =>
      new InvalidInputException(message)
    case Code.FAILED_PRECONDITION | Code.UNIMPLEMENTED => new PreconditionException(message)
    case Code.NOT_FOUND => new NotFoundException(message)
    case Code.UNAUTHENTICATED => new UnauthenticatedException(message)
    case Code.PERMISSION_DENIED => new PermissionDeniedException(message)
    case Code.RESOURCE_EXHAUSTED => new ResourceException(message)
    case Code.UNAVAILABLE => new UnavailableException(message)
    case Code.CANCELLED => new CancelledException(message)
    case Code.DEADLINE_EXCEEDED => new DeadlineException(message)
    case _ => new InternalException(message)
  }

  /** Returns the error and its causes, such as the failure of a task that Spark reports. */
  def causes(error: Throwable): Iterator[Throwable] =
    Iterator.iterate(error)(_.getCause).takeWhile(_ != null).take(MostCauses)

  private val MostCauses = 20
}
