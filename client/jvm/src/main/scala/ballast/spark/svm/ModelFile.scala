package ballast.spark.svm

import java.io.{ByteArrayInputStream, DataInputStream, EOFException, SequenceInputStream}
import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.ISO_8859_1

import scala.collection.JavaConverters._
import scala.collection.mutable.ArrayBuffer

import ballast.spark.InvalidInputException
import ballast.spark.rpc.{Connection, Download, Tally}
import io.ballast.v1.{Model, ReadModelRequest}

/** Reads a model's file, as docs/reference/models.md lays it out. */
private[spark] object ModelFile {
  /** Holds a file, which may be larger than an array. */
  type Pieces = Array[Array[Byte]]

  private val Magic = "\u0089BLSTM\r\n".getBytes(ISO_8859_1)
  private val Version = 2
  private val UnscorableVersion = 3
  private val HeaderBytes = 16

  def download(connection: Connection, job: String): Pieces = {
    val (pieces, timer) = (ArrayBuffer.empty[Array[Byte]], connection.retryTimer())
    timer.retry {
      val request = ReadModelRequest.newBuilder.setJobId(job).setOffset(size(pieces.toArray)).build
      val download = new Download(connection.target, connection.stub().readModel(request))
      try download.drain { chunk => pieces += chunk; timer.advanced() }
      finally download.close()
    }
    pieces.toArray
  }

  def parse(pieces: Pieces): Model = {
    val streams = pieces.iterator.map(new ByteArrayInputStream(_))
    val file = new DataInputStream(new SequenceInputStream(streams.asJavaEnumeration))
    val model = Model.newBuilder

    def take(count: Long): Array[Byte] = {
      if (count < 0 || count > size(pieces).min(Int.MaxValue.toLong)) throw damaged
      val bytes = new Array[Byte](count.toInt)
      try file.readFully(bytes) catch { case _: EOFException => throw damaged }
      bytes
    }

    def mergePart(): Int = {
      val header = ByteBuffer.wrap(take(HeaderBytes.toLong)).order(ByteOrder.LITTLE_ENDIAN)
      val (version, checksum) = (header.getInt(), header.getInt())
      if (version == UnscorableVersion) {
        throw new InvalidInputException(
          s"the model has format $version, which is for several labels or for a very large " +
            "model, and Spark's stages cannot score it; use `ballast predict`")
      }
      if (version > Version) {
        throw new InvalidInputException(s"the model has format $version: upgrade Ballast's jar")
      }
      val (body, tally) = (take(header.getLong()), new Tally)
      tally.add(body, body.length)
      if (tally.trailer.getCrc32C != checksum) throw damaged
      model.mergeFrom(body)
      version
    }

    if (!take(Magic.length.toLong).sameElements(Magic)) throw damaged
    if (mergePart() == 1) model.setLikeliestWithProbabilities(true)
    for (_ <- 0 until model.getFurtherParts) mergePart()
    if (file.read() >= 0) throw damaged
    model.build
  }

  private def size(pieces: Pieces): Long = pieces.map(_.length.toLong).sum

  private def damaged = new InvalidInputException("the model file is truncated or damaged")
}
