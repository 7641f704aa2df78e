package ballast.spark.rpc

import java.lang.reflect.Constructor
import java.nio.ByteBuffer
import java.nio.channels.{ReadableByteChannel, WritableByteChannel}
import java.util.zip.Checksum

import scala.collection.JavaConverters._
import scala.collection.mutable.ArrayBuffer
import scala.util.Try

import ballast.spark.{InternalException, PreconditionException}
import com.google.protobuf.ByteString
import com.google.protobuf.UnsafeByteOperations.unsafeWrap
import io.ballast.v1._
import io.grpc.StatusException
import io.grpc.stub.BlockingClientCall
import org.apache.hadoop.util.PureJavaCrc32C

/** Tracks the size and the checksum of a stream's chunks so far. */
private[spark] final class Tally {
  private val crc = Tally.newCrc32c()
  private lazy val piece = new Array[Byte](32 << 10)
  private var bytes = 0L

  def add(chunk: Array[Byte], size: Int): Unit = {
    crc.update(chunk, 0, size)
    bytes += size
  }

  /** Reads the chunk in pieces that stay in the processor's cache, as it hides its own array. */
  def add(chunk: ByteString): Unit =
    for (start <- 0 until chunk.size by piece.length) {
      val size = piece.length.min(chunk.size - start)
      chunk.substring(start, start + size).copyTo(piece, 0)
      add(piece, size)
    }

  def trailer: Trailer = Trailer.newBuilder.setBytes(bytes).setCrc32C(crc.getValue.toInt).build
}

private[spark] object Tally {
  // Java 8 lacks it.
  private val builtIn: Try[Constructor[_]] =
    Try(Class.forName("java.util.zip.CRC32C").getConstructor())

  def newCrc32c(): Checksum =
    builtIn.map(_.newInstance().asInstanceOf[Checksum]).getOrElse(new PureJavaCrc32C)
}

/**
 * Uploads what is written to it as one attempt of one part.
 *
 * It gathers `callBytes` before each call, so a slow writer never leaves a stream idle.
 */
private final class PartWriter(connection: Connection, dataset: String, part: Int, callBytes: Int)
    extends WritableByteChannel {
  private val chunkBytes = callBytes.min(Transfer.ChunkBytes)
  private val chunks = ArrayBuffer.empty[ByteBuffer]
  private var previous = 0L

  override def write(source: ByteBuffer): Int = {
    if (!chunks.lastOption.exists(_.hasRemaining)) {
      if (chunks.size * chunkBytes >= callBytes) previous = send(unfinished = true).getAttempt
      chunks += ByteBuffer.allocate(chunkBytes)
    }
    val moved = Transfer.move(source, chunks.last)
    if (source.hasRemaining) moved + write(source) else moved
  }

  def send(unfinished: Boolean): PartAttempt = {
    val header = UploadPartRequest.Header.newBuilder.setDatasetId(dataset).setPart(part)
    header.setUnfinished(unfinished).setContinuesAttempt(previous)
    val (call, tally) = (connection.stub().uploadPart(), new Tally)
    try {
      call.write(UploadPartRequest.newBuilder.setHeader(header).build)
      for (chunk <- chunks) {
        tally.add(chunk.array, chunk.position())
        val bytes = unsafeWrap(chunk.array, 0, chunk.position())
        call.write(UploadPartRequest.newBuilder.setChunk(bytes).build)
      }
      if (call.write(UploadPartRequest.newBuilder.setTrailer(tally.trailer).build)) call.halfClose()
      chunks.clear()
      val attempt = call.read()
      call.read() // On to the status.
      attempt
    } finally call.cancel("the upload has ended", null)
  }

  override def isOpen: Boolean = true
  override def close(): Unit = ()
}

/** Reads one try of a download, and at its end checks it against its trailer. */
private[spark] final class Download(target: String, call: BlockingClientCall[_, ReadResponse])
    extends ReadableByteChannel {
  private val tally = new Tally
  private var trailer: Option[Trailer] = None
  private var rest = ByteBuffer.allocate(0)

  /** Returns the next chunk, or None at the end. */
  private def next(): Option[ByteString] = Option(call.read()) match {
    case Some(response) if response.hasTrailer =>
      trailer = Some(response.getTrailer)
      next()
    case Some(response) =>
      tally.add(response.getChunk)
      Some(response.getChunk)
    case None if trailer.contains(tally.trailer) => None
    case None =>
      throw new InternalException(s"a download from $target does not match its trailer; try again")
  }

  /** Passes each remaining chunk on. */
  def drain(take: Array[Byte] => Any): Unit =
    Iterator.continually(next()).takeWhile(_.isDefined).foreach(part => take(part.get.toByteArray))

  override def read(into: ByteBuffer): Int =
    if (rest.hasRemaining) Transfer.move(rest, into)
    else next().fold(-1) { chunk => rest = chunk.asReadOnlyByteBuffer; read(into) }

  override def isOpen: Boolean = true
  override def close(): Unit = call.cancel("the download has ended", null)
}

/** Uploads datasets, and retries a broken upload. */
private[spark] object Transfer {
  val ChunkBytes: Int = 1 << 20
  private val CallBytes = 16 << 20
  // The size of each call once a proxy has stopped a larger one. nginx admits 1 MiB by default.
  private val SmallCallBytes = 512 << 10
  // How often a dataset is sent to a daemon that loses its parts.
  private val MostSends = 3

  /** Moves as many bytes as fit, and returns their number. */
  def move(from: ByteBuffer, to: ByteBuffer): Int = {
    val (size, end) = (from.remaining.min(to.remaining), from.limit())
    val bounds: java.nio.Buffer = from // Java 8 lacks ByteBuffer's own `limit`.
    bounds.limit(from.position() + size)
    to.put(from)
    bounds.limit(end)
    size
  }

  /** Sends the file that `write` writes, which is called again for each try. */
  def uploadPart[T](connection: Connection, dataset: String, part: Int)(
      write: WritableByteChannel => T): (PartAttempt, T) = {
    var callBytes = CallBytes
    def attempt(): (PartAttempt, T) =
      try {
        val writer = new PartWriter(connection, dataset, part, callBytes)
        val result = write(writer)
        (writer.send(unfinished = false), result)
      } catch {
        case error: StatusException
            if callBytes == CallBytes && RetryTimer.isStoppedByProxy(error.getStatus) =>
          callBytes = SmallCallBytes
          attempt()
      }
    connection.retryTimer().retry(attempt())
  }

  /**
   * Seals the attempts that `send` uploads into a dataset, which lasts while `use` runs. Jobs that
   * were submitted with it outlast it.
   *
   * A machine that goes down loses the parts that are not yet sealed, so `send` may be repeated.
   */
  def withDataset[T](connection: Connection, name: String, sendsLeft: Int = MostSends)(
      send: String => Seq[PartAttempt])(use: String => T): T = {
    val id =
      connection.call(_.createDataset(CreateDatasetRequest.newBuilder.setName(name).build)).getId
    try {
      val seal = SealDatasetRequest.newBuilder.setId(id).addAllParts(send(id).asJava).build
      val loss =
        try { connection.call(_.sealDataset(seal)); None }
        catch { case error: PreconditionException => Some(error.getMessage) }
      if (loss.isEmpty) use(id)
      else if (sendsLeft > 1) withDataset(connection, name, sendsLeft - 1)(send)(use)
      else {
        throw new PreconditionException(
          s"ballastd at ${connection.target} lost parts of $name each of the $MostSends times " +
            s"that it was sent (${loss.get}); check that its machine stays up")
      }
    } finally connection.discard(_.deleteDataset(DeleteDatasetRequest.newBuilder.setId(id).build))
  }

  /** Does the same for a dataset of one part. */
  def withFile[T](connection: Connection, name: String)(write: WritableByteChannel => Any)(
      use: String => T): T =
    withDataset(connection, name)(id => Seq(uploadPart(connection, id, 0)(write)._1))(use)
}
