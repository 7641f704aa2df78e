import scala.collection.JavaConverters._

import ballast.spark.Oversampler
import org.apache.spark.ml.feature.VectorAssembler
import org.apache.spark.sql.{DataFrame, Encoders, SparkSession}

/** Takes the measurements of jvm.py, and prints one line of JSON for each round. */
object JvmOverhead {
  def main(arguments: Array[String]): Unit = {
    val Array(folder, layout, server, daemonId, device, rounds) = arguments
    val spark = SparkSession.builder().getOrCreate()
    val frame = load(spark, folder, layout)
    val sampler = new Oversampler().setServer(server).setDevice(device).setScaling("none")
    val daemon = ProcessHandle.of(daemonId.toLong).get

    def cpu(process: ProcessHandle) = process.info.totalCpuDuration.get.toNanos / 1e9
    def clocks() = {
      val jvms = ProcessHandle.current :: ProcessHandle.current.descendants.iterator.asScala.toList
      List(System.nanoTime() / 1e9, jvms.map(cpu).sum, cpu(daemon))
    }

    /** Also gives the seconds on the wall, of Spark's CPU time, and of the daemon's. */
    def timed[T](work: => T): (T, String) = {
      val before = clocks()
      val result = work
      val spent = clocks().zip(before).map { case (end, start) => end - start }
      (result, spent.mkString("[", ",", "]"))
    }

    val sizes = sampler.transform(frame).groupBy("label").count().collect().map(_.getLong(1))
    require(sizes.distinct.length == 1, "the result is not balanced")
    val rows = s"[${frame.count()},${sizes.sum}]"
    for (_ <- 1 to rounds.toInt) {
      val (balanced, transforming) = timed(sampler.transform(frame))
      val (_, reading) = timed(drain(balanced))
      spark.sparkContext.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
      val (_, passing) = timed(drain(frame.mapPartitions(all => all)(Encoders.row(frame.schema))))
      val (_, scanning) = timed(drain(frame))
      println(s"[$rows,$transforming,$reading,$passing,$scanning]")
    }
    spark.stop()
  }

  private def load(spark: SparkSession, folder: String, layout: String): DataFrame = {
    val frame = spark.read.parquet(folder)
    if (layout != "vector") frame
    else {
      val assembler = new VectorAssembler().setInputCols(frame.columns.init)
      val vectors = assembler.setOutputCol("features").transform(frame).select("features", "label")
      vectors.write.mode("ignore").parquet(s"$folder-vector")
      spark.read.parquet(s"$folder-vector")
    }
  }

  /** Computes every cell, and keeps none. */
  private def drain(frame: DataFrame): Unit = frame.write.format("noop").mode("overwrite").save()
}
