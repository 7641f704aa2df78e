import ballast.spark.InvalidInputException;
import ballast.spark.Oversampled;
import ballast.spark.Oversampler;
import ballast.spark.Pipelines;
import ballast.spark.SVC;
import ballast.spark.SVR;
import ballast.spark.SVRModel;
import ballast.spark.Undersampler;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Does from Java some of what python_side.py did. Its arguments are IN, OUT and SERVER. */
public final class JavaSide {
  public static void main(String[] arguments) throws IOException {
    String in = arguments[0];
    String out = arguments[1];
    String server = arguments[2];
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.sparkContext().setLogLevel("WARN");

    Oversampler sampler = new Oversampler().setLabelCol("KIND").setK(3).setServer(server);
    sampler.transform(table(spark, in + "/in/mixed")).write().parquet(out + "/mixed");

    Undersampler thinner = new Undersampler().setLabelCol("KIND").setRatio(0.8).setSeed(-3);
    Dataset<Row> thinned = thinner.setServer(server).transform(table(spark, in + "/in/mixed"));
    thinned.write().parquet(out + "/thinned");

    Dataset<Row> arrays = table(spark, in + "/in/arrays");
    new SVR().setServer(server).setLabelCol("target").setNu(0.4).fit(arrays).save(out + "/saved");
    SVRModel regression = SVRModel.load(out + "/saved");
    regression.transform(arrays).write().parquet(out + "/regression");

    Dataset<Row> plain = table(spark, in + "/in/plain");
    VectorAssembler assembler =
        new VectorAssembler().setInputCols(new String[] {"x", "y"}).setOutputCol("features");
    SVC svc = new SVC().setServer(server).setC(2);
    svc.setClassWeights(Collections.singletonMap("1", 1.5));
    Oversampled oversampled =
        new Oversampled()
            .setServer(server)
            .setCounts(Collections.singletonMap("1", 150L))
            .setEstimator(svc);
    Pipeline pipeline = new Pipeline().setStages(new PipelineStage[] {assembler, oversampled});
    pipeline.fit(plain).transform(plain).write().parquet(out + "/pipeline");
    PipelineModel loaded = Pipelines.loadModel(in + "/python/saved-model");
    loaded.transform(plain).write().parquet(out + "/loaded");

    try {
      sampler.setK(0).transform(table(spark, in + "/in/mixed"));
    } catch (InvalidInputException error) {
      Files.write(Paths.get(out, "error"), Collections.singleton(error.getMessage()));
    }
    spark.stop();
  }

  private static Dataset<Row> table(SparkSession spark, String folder) {
    return Arrays.stream(new File(folder).listFiles())
        .sorted()
        .map(file -> spark.read().parquet(file.getPath()))
        .reduce((first, second) -> first.union(second))
        .get();
  }
}
