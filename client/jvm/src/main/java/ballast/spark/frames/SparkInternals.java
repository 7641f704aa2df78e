package ballast.spark.frames;

import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.Transformer;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/**
 * Calls the members that Spark keeps to its own Scala packages. They are the same in Spark 3.5 and
 * 4, and are public to Java. This class is not part of Ballast's interface.
 */
public final class SparkInternals {
  private SparkInternals() {}

  /** Returns the schema that PySpark's mapInArrow would give these rows. */
  public static Schema arrowSchema(StructType schema, String timeZone) {
    return ArrowUtils.toArrowSchema(schema, timeZone, true, false);
  }

  /** Returns an allocator, which the caller must close. */
  public static BufferAllocator newAllocator() {
    return ArrowUtils.rootAllocator().newChildAllocator("ballast", 0, Long.MAX_VALUE);
  }

  /** Frees a local checkpoint, without the warning that RDD.unpersist logs for one. */
  public static void unpersist(RDD<?> rows) {
    rows.context().unpersistRDD(rows.id(), false);
  }

  public static PipelineModel pipelineModel(String uid, Transformer[] stages) {
    return new PipelineModel(uid, stages);
  }
}
