package ballast.spark.rpc

import java.util.concurrent.atomic.AtomicInteger

import scala.annotation.tailrec
import scala.collection.concurrent.TrieMap
import scala.collection.mutable
import scala.util.Random

import ballast.spark._
import ballast.spark.rpc.RetryTimer.now
import io.ballast.v1.ServerInfo

/** Pairs one daemon process, known by its boot id, with a connection that reaches no other. */
private[spark] final case class DaemonInstance(connection: Connection, bootId: String) {
  def hasEnded: Boolean =
    try connection.probe().getBootId != bootId
    catch { case _: UnavailableException => true }
}

/** Chooses among daemons in round-robin order, and skips those that are down. It is thread-safe. */
private[spark] final class Pool private (val connections: Seq[Connection]) {
  import Pool._

  // From a random start, so that many processes with one job each spread out too.
  private val turn = new AtomicInteger(Random.nextInt(connections.size))
  private val downUntil = TrieMap.empty[String, Double] // By address.
  // Whether a daemon answered at its own address, and until when that holds. By boot id.
  private val reachedDirectly = TrieMap.empty[String, (Boolean, Double)]
  @volatile private var hasAnswered = false

  /** Returns a daemon that answers, and takes no daemon's turn. It throws if there is none. */
  def any(): DaemonInstance = choose(takesTurn = false)

  /** Returns the next daemon in turn that answers. */
  def next(): DaemonInstance = choose(takesTurn = true)

  /**
   * Runs `work` on one daemon, and starts it again on another if that one is lost. The work should
   * call through the connection that it is given, which may give the daemon up sooner.
   */
  def run[T](first: DaemonInstance)(work: (DaemonInstance, Connection) => T): T = {
    @tailrec def attempt(instance: DaemonInstance, spares: Int, restarts: Int): T = {
      val own = instance.connection
      val result =
        try Right(work(instance, if (spares > 0) own.withFailoverTimeout else own))
        catch {
          case error: UnavailableException => markDown(own); Left(error)
          case error: NotFoundException => Left(error)
        }
      result match {
        case Right(value) => value
        case Left(_: UnavailableException) if spares > 0 => attempt(next(), spares - 1, restarts)
        case Left(error) if restarts > 0 && hasSuccessor(instance, error) =>
          attempt(next(), spares, restarts - 1)
        case Left(error) => throw error
      }
    }
    attempt(first, connections.size - 1, MostRestarts)
  }

  /** Returns whether another process, or another replica, may now serve the same address. */
  private def hasSuccessor(instance: DaemonInstance, error: Throwable): Boolean = error match {
    case _: ShutDownException => true
    case _: NotFoundException => instance.hasEnded
    case _ => instance.connection.target != instance.connection.address && instance.hasEnded
  }

  private def choose(takesTurn: Boolean): DaemonInstance = {
    val timer = connections.head.retryTimer()
    @tailrec def round(): DaemonInstance = {
      val causes = mutable.LinkedHashSet.empty[String]
      val answers = inOrder(takesTurn).iterator.flatMap { connection =>
        try Iterator(pin(connection, connection.probe()))
        catch {
          case error: UnavailableException =>
            causes += error.getMessage
            markDown(connection)
            Iterator.empty
        }
      }
      if (answers.hasNext) answers.next()
      // A daemon that has never answered is more likely misnamed than restarting.
      else if (hasAnswered && timer.pause()) round()
      else throw new UnavailableException(causes.mkString("\n"))
    }
    val instance = round()
    hasAnswered = true
    instance
  }

  private def inOrder(takesTurn: Boolean): Seq[Connection] = {
    val (down, up) = connections.partition(one => downUntil.get(one.address).exists(_ > now()))
    val first = Math.floorMod(if (takesTurn) turn.getAndIncrement() else 0, up.size.max(1))
    up.drop(first) ++ up.take(first) ++ down
  }

  private def markDown(connection: Connection): Unit =
    downUntil(connection.address) = now() + DownSeconds

  /**
   * Stays with the daemon that just answered, where a load balancer has several behind one address.
   * If its own address fails, as through a tunnel, the way that worked is kept.
   */
  private def pin(connection: Connection, info: ServerInfo): DaemonInstance = {
    val direct = DaemonInstance(connection.copy(target = info.getAddress), info.getBootId)
    if (info.getPinAddress && direct.connection != connection && reaches(direct)) {
      connection.redial() // A balancer picks a replica for each connection.
      direct
    } else {
      DaemonInstance(connection, info.getBootId)
    }
  }

  private def reaches(direct: DaemonInstance): Boolean =
    reachedDirectly.get(direct.bootId) match {
      case Some((reached, until)) if until > now() => reached
      case _ =>
        val reached = try !direct.hasEnded catch { case _: BallastException => false }
        val seconds = if (reached) Double.PositiveInfinity else RetryDirectSeconds
        reachedDirectly(direct.bootId) = (reached, now() + seconds)
        reached
    }
}

private[spark] object Pool {
  // How long a lost daemon is asked only after all others.
  private val DownSeconds = 30.0
  // How often one piece of work may start over at the same address.
  private val MostRestarts = 3
  // An advertised address is tried again after this long, as a new pod's name is slow to resolve.
  private val RetryDirectSeconds = 300.0
  // A private daemon that has gone does not come back.
  private val PrivateRetrySeconds = 2.0

  private val shared = TrieMap.empty[Seq[Connection], Pool]

  /** Returns the addresses in a list with commas, or else in BALLAST_SERVER. */
  def addresses(server: Option[String]): Seq[String] = {
    val listed = server.orElse(Security.variable("SERVER")).toList.flatMap(_.split(',').toList)
    listed.map(_.trim).filter(_.nonEmpty).distinct
  }

  /** Returns this process's pool for those daemons, or for a private one if there are none. */
  def of(addresses: Seq[String], security: Security, retrySeconds: Double): Pool = {
    for (address <- addresses if !address.contains(':') || address.matches("https?://.*")) {
      throw new InvalidInputException(
        s"'$address' is not a daemon's address: use HOST:PORT or unix:PATH")
    }
    if (addresses.nonEmpty) of(addresses.map(a => Connection(a, a, Some(security), retrySeconds)))
    else {
      val address = PrivateDaemon.address()
      of(List(Connection(address, address, None, PrivateRetrySeconds)))
    }
  }

  /** Returns an executor's pool. The driver has reached a daemon, so one is worth waiting for. */
  def onExecutor(connections: Seq[Connection]): Pool = {
    val pool = of(connections)
    pool.hasAnswered = true
    pool
  }

  private def of(connections: Seq[Connection]): Pool =
    shared.getOrElseUpdate(connections, new Pool(connections))
}
