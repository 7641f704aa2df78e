package ballast.spark.rpc

import java.io.{BufferedReader, IOException, InputStreamReader}
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.concurrent.{CompletableFuture, TimeoutException}
import java.util.concurrent.TimeUnit.SECONDS

import ballast.spark.UnavailableException

/**
 * Runs one private daemon for this process, which ends when the process does.
 * docs/reference/operations.md gives the protocol.
 */
private[rpc] object PrivateDaemon {
  private val StartSeconds = 120L // A GPU driver that is not loaded yet can be slow to start.
  private val LogTail = 4096
  // No one else can fill this daemon, and a lazy DataFrame may be read at any time.
  private val Command = Seq("ballastd", "--private", "--retention=8760h")

  private var running: Option[(Process, String)] = None // Guarded by this.

  /** Returns its address, after starting it if it is not running. */
  def address(): String = synchronized {
    running = running.filter { case (process, _) => process.isAlive }.orElse(Some(start()))
    running.get._2
  }

  private def start(): (Process, String) = {
    val log = Files.createTempFile("ballastd", ".log")
    try {
      val process = new ProcessBuilder(Command: _*).redirectError(log.toFile).start()
      val output = new BufferedReader(new InputStreamReader(process.getInputStream, UTF_8))
      val line = CompletableFuture.supplyAsync[Option[String]](() => Option(output.readLine()))
      val address = try line.get(StartSeconds, SECONDS) catch { case _: TimeoutException => None }
      if (address.isEmpty) {
        process.destroy()
        val tail = new String(Files.readAllBytes(log), UTF_8).takeRight(LogTail).trim
        throw new UnavailableException(s"the private daemon did not start. Its log ends:\n$tail")
      }
      (process, address.get)
    } catch {
      case error: IOException =>
        throw new UnavailableException(
          s"cannot start ballastd (${error.getMessage}); put it on PATH, or name a daemon that " +
            "is running in server")
    } finally Files.delete(log)
  }
}
