package ballast.spark.rpc

import java.io.{ByteArrayInputStream, IOException, InputStream}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Paths}
import java.util.Locale

import ballast.spark.InvalidInputException
import io.grpc.{ChannelCredentials, TlsChannelCredentials}

/**
 * Says how a client proves who it is, and checks whom it talks to.
 *
 * It holds no secret, as it travels to the executors. Each process reads the files itself, and
 * takes what is unset from its own BALLAST_ variables. Naming any of the TLS files turns TLS on.
 */
private[spark] final case class Security(
    tokenFile: Option[String],
    tls: Option[Boolean],
    tlsCa: Option[String],
    tlsCert: Option[String],
    tlsKey: Option[String]) {
  import Security._

  /** Returns the token for one call. Its file is read each time, so that it can be rotated. */
  def token(): Option[String] = {
    def stored(path: Option[String]) = path.map(read(_, "token file"))
    val found = stored(tokenFile).orElse(variable("TOKEN")).orElse(stored(variable("TOKEN_FILE")))
    found.map(_.trim).map { token =>
      if (!token.matches("[!-~]+")) {
        throw new InvalidInputException("a token must be one word of printable ASCII")
      }
      token
    }
  }

  /** Returns what the TLS files now hold, or None without TLS. */
  def tlsFiles(): Option[TlsFiles] = {
    def contents(path: Option[String], name: String, what: String) =
      path.orElse(variable(name).filterNot(_ => tls.contains(false))).map(read(_, what))
    val files = TlsFiles(
      contents(tlsCa, "TLS_CA", "TLS authority"),
      contents(tlsCert, "TLS_CERT", "TLS certificate"),
      contents(tlsKey, "TLS_KEY", "TLS key"))
    if (files.certificate.isDefined != files.key.isDefined) {
      throw new InvalidInputException("a client's TLS certificate and key must be given together")
    }
    val asked = tls.getOrElse(
      variable("TLS").exists(value => !Set("0", "false")(value.toLowerCase(Locale.ROOT))))
    Some(files).filter(_ => asked || files.authority.isDefined || files.key.isDefined)
  }
}

private[spark] object Security {
  /** Returns the value of BALLAST_`name`, unless it is unset or empty. */
  def variable(name: String): Option[String] = sys.env.get(s"BALLAST_$name").filter(_.nonEmpty)

  private def read(path: String, what: String): String =
    try new String(Files.readAllBytes(Paths.get(path)), ISO_8859_1)
    catch {
      case error: IOException =>
        val cause = error.getClass.getSimpleName
        throw new InvalidInputException(s"cannot read the $what $path ($cause)")
    }
}

/** Holds the contents of the PEM files. */
private[spark] final case class TlsFiles(
    authority: Option[String],
    certificate: Option[String],
    key: Option[String]) {

  def credentials(): ChannelCredentials = {
    val builder = TlsChannelCredentials.newBuilder()
    authority.foreach(pem => builder.trustManager(TlsFiles.stream(pem)))
    for (chain <- certificate; secret <- key) {
      builder.keyManager(TlsFiles.stream(chain), TlsFiles.stream(PemKeys.toPkcs8(secret, chain)))
    }
    builder.build()
  }

  override def toString: String = "TlsFiles" // The key must not reach a log.
}

private[spark] object TlsFiles {
  def stream(pem: String): InputStream = new ByteArrayInputStream(pem.getBytes(ISO_8859_1))
}
