package ballast.spark.rpc

import java.security.GeneralSecurityException
import java.util.concurrent.{ConcurrentHashMap, Executors, Future}
import java.util.concurrent.TimeUnit.SECONDS

import ballast.spark.InvalidInputException
import io.grpc.{ConnectivityState, InsecureChannelCredentials, ManagedChannel}
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder
import io.grpc.netty.shaded.io.netty.channel.ChannelOption
import io.grpc.netty.shaded.io.netty.channel.epoll.{EpollDomainSocketChannel, EpollEventLoopGroup}
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress
import io.grpc.netty.shaded.io.netty.util.concurrent.DefaultThreadFactory

/** Holds this process's channels, which all its stages and tasks share. It is thread-safe. */
private[rpc] object Channels {
  /** How long a daemon may take to answer. It allows for a new JVM's loading of its classes. */
  val AnswerSeconds = 15L
  private val ConnectSeconds = 5
  // A host that loses power resets no connection, so only a ping can find that out.
  private val PingSeconds = 20L
  // Chunks are small, but a job lists every column and class of its table.
  private val MostMessageBytes = 256 << 20

  private val open = new ConcurrentHashMap[(String, String, Option[TlsFiles]), ManagedChannel]
  private val timer =
    Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("ballast-timer", true))
  private lazy val unixSockets =
    new EpollEventLoopGroup(1, new DefaultThreadFactory("ballast-unix", true))

  /** Returns a channel to `target`, whose certificate must be for the host in `address`. */
  def get(address: String, target: String, tls: Option[TlsFiles]): ManagedChannel = {
    val channel =
      open.computeIfAbsent((address, target, tls), _ => watched(dial(address, target, tls)))
    // It would otherwise repeat its last failure, for up to two minutes.
    if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) channel.enterIdle()
    channel
  }

  /**
   * Fails a channel's calls if it takes too long to connect. They would otherwise wait for ever for
   * a peer that accepts the connection, but never answers.
   */
  private def watched(channel: ManagedChannel): ManagedChannel = {
    val state = channel.getState(false)
    val abandon: Runnable = () => { open.values.remove(channel); channel.shutdownNow() }
    val timeout: Option[Future[_]] =
      if (state != ConnectivityState.CONNECTING) None
      else Some(timer.schedule(abandon, AnswerSeconds, SECONDS))
    if (state != ConnectivityState.SHUTDOWN) {
      val changed: Runnable = () => { timeout.foreach(_.cancel(false)); watched(channel) }
      channel.notifyWhenStateChanged(state, changed)
    }
    channel
  }

  private def dial(address: String, target: String, tls: Option[TlsFiles]): ManagedChannel =
    try {
      val credentials = tls.fold(InsecureChannelCredentials.create())(_.credentials())
      val builder = if (target.startsWith("unix:")) {
        NettyChannelBuilder
          .forAddress(new DomainSocketAddress(target.replaceFirst("^unix:(//)?", "")), credentials)
          .channelType(classOf[EpollDomainSocketChannel], classOf[DomainSocketAddress])
          .eventLoopGroup(unixSockets)
          .withOption[java.lang.Boolean](ChannelOption.SO_KEEPALIVE, null)
          .overrideAuthority("localhost")
      } else {
        NettyChannelBuilder.forTarget(target, credentials)
      }
      if (tls.isDefined && target != address) builder.overrideAuthority(address.split('/').last)
      builder
        .withOption[Integer](ChannelOption.CONNECT_TIMEOUT_MILLIS, 1000 * ConnectSeconds)
        .keepAliveTime(PingSeconds, SECONDS)
        .keepAliveTimeout(PingSeconds, SECONDS)
        .maxInboundMessageSize(MostMessageBytes)
        .disableRetry() // gRPC's own retries would buffer uploads, and cannot resume a stream.
        .build()
    } catch {
      case error @ (_: IllegalArgumentException | _: GeneralSecurityException) =>
        throw new InvalidInputException(
          s"cannot use the address $target or its TLS files: ${error.getMessage}")
    }
}
