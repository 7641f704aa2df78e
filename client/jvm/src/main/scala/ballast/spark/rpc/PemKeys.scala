package ballast.spark.rpc

import java.security.cert.CertificateFactory
import java.util.Base64

/**
 * Lets Java read the private keys that the other clients read.
 *
 * Java takes only PKCS #8 (RFC 5208), while cert-manager and others write the bare RSA or EC key.
 * PKCS #8 is that key, preceded by a version and by the algorithm that its certificate also names.
 */
private[rpc] object PemKeys {
  private val BareKey = "-----BEGIN (?:RSA|EC) PRIVATE KEY-----([\\w+/=\\s]+)-----END".r
  private val Sequence = 0x30
  private val OctetString = 0x04
  private val VersionZero = Array[Byte](0x02, 1, 0)

  def toPkcs8(key: String, certificate: String): String =
    BareKey.findFirstMatchIn(key).fold(key) { found =>
      val parsed =
        CertificateFactory.getInstance("X.509").generateCertificate(TlsFiles.stream(certificate))
      val algorithm = element(Sequence, contents(contents(parsed.getPublicKey.getEncoded)))
      val bare = element(OctetString, Base64.getMimeDecoder.decode(found.group(1)))
      val text = Base64.getMimeEncoder.encodeToString(
        element(Sequence, VersionZero ++ algorithm ++ bare))
      s"-----BEGIN PRIVATE KEY-----\n$text\n-----END PRIVATE KEY-----\n"
    }

  /** Returns the contents of the first DER element. */
  private def contents(der: Array[Byte]): Array[Byte] = {
    val lengthBytes = if (der(1) < 0) der(1) & 0x7f else 0
    val start = 2 + lengthBytes
    val length = if (lengthBytes == 0) der(1).toInt else BigInt(1, der.slice(2, start)).toInt
    der.slice(start, start + length)
  }

  private def element(tag: Int, body: Array[Byte]): Array[Byte] = {
    val digits = BigInt(body.length).toByteArray.dropWhile(_ == 0)
    val length = if (body.length < 0x80) digits else (0x80 | digits.length).toByte +: digits
    (tag.toByte +: length) ++ body
  }
}
