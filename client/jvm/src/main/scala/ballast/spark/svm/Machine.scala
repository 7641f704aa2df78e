package ballast.spark.svm

import scala.collection.JavaConverters._

import ballast.spark.InvalidInputException
import io.ballast.v1.Model
import io.ballast.v1.Model.Kernel.Kind
import org.apache.spark.ml.linalg.{DenseVector, SparseVector, Vector, Vectors}

/** Holds one row's scores, in the model's order of pairs and classes. */
private[spark] final class Scores(
    val prediction: Double,
    val decisions: Array[Double],
    val probabilities: Array[Double])

/**
 * Scores vectors as model.proto defines, so that a fitted model needs no daemon. The model must
 * have been trained on one column of vectors, with numbers as labels. It is thread-safe.
 */
private[spark] final class Machine(model: Model) {
  import Machine._

  /** In the model's order. Empty for regression. */
  val labels: Array[Double] =
    model.getLabel.getClassesList.asScala.map(_.toStringUtf8.toDouble).toArray
  val hasProbabilities: Boolean = model.getProbBCount > 0
  val inputColumn: String = model.getColumns(model.getNumericColumns(0).getColumn).toStringUtf8

  private val flagged = Array.tabulate(model.getMissingFeaturesCount)(model.getMissingFeatures)
  /** The size of the vectors that it takes. */
  val width: Int = model.getSupportVectors.getColumns - flagged.length

  private val kernel = model.getKernel
  private val vectors = supportVectors(model.getSupportVectors)
  private val coefficients = Array.tabulate(model.getCoefficientsCount)(model.getCoefficients)
  private val starts = model.getSupportCountsList.asScala.scanLeft(0)(_ + _.intValue).toArray
  private val pairs = for (a <- labels.indices; b <- a + 1 until labels.length) yield (a, b)

  private val fills, offsets = new Array[Double](width)
  private val divisors = Array.fill(width)(1.0)
  for (adjustments <- Some(model.getAdjustments); i <- 0 until adjustments.getIndicesCount) {
    fills(adjustments.getIndices(i)) = adjustments.getFills(i)
    offsets(adjustments.getIndices(i)) = adjustments.getOffsets(i)
    divisors(adjustments.getIndices(i)) = adjustments.getDivisors(i)
  }
  private val staysSparse = model.getSupportVectors.getSparse && offsets.forall(_ == 0)

  /** Returns the vector in a cell that holds a vector or an array. A null element is missing. */
  def vectorOf(cell: Any): Vector = {
    val vector = cell match {
      case vector: Vector => vector
      case items: Iterable[_] =>
        Vectors.dense(items.iterator.map { case n: Number => n.doubleValue; case _ => NaN }.toArray)
      case _ =>
        throw new InvalidInputException("a vector of features is null; fill it in, or drop its row")
    }
    if (vector.size != width) {
      throw new InvalidInputException(s"a vector has ${vector.size} features, not $width")
    }
    vector
  }

  def score(row: Vector): Scores = {
    val decisions = decide(kernelValues(features(row)))
    if (decisions.exists(value => value.isNaN || value.isInfinite)) {
      throw new InvalidInputException("a row's kernel values overflow; scale the features")
    }
    if (labels.isEmpty) new Scores(decisions(0), decisions, Array.empty)
    else {
      val shares = if (hasProbabilities) probabilities(decisions) else Array.empty[Double]
      val likeliest = hasProbabilities && model.getLikeliestWithProbabilities
      val merits = if (likeliest) shares else votes(decisions)
      new Scores(labels(merits.indices.maxBy(merits(_))), decisions, shares)
    }
  }

  def votes(decisions: Array[Double]): Array[Double] = {
    val votes = new Array[Double](labels.length)
    for (((a, b), pair) <- pairs.zipWithIndex) votes(if (decisions(pair) > 0) a else b) += 1
    votes
  }

  /** Returns the is-missing features, and then the adjusted numbers. */
  private def features(row: Vector): Vector = {
    def adjusted(index: Int, value: Double): Double = {
      if (value.isInfinite) {
        throw new InvalidInputException(
          "a feature is infinite; replace it with a finite value, or NaN")
      }
      ((if (value.isNaN) fills(index) else value) - offsets(index)) / divisors(index)
    }
    val flags = flagged.map(index => if (row(index).isNaN) 1.0 else 0.0)
    if (staysSparse) {
      val sparse = row.toSparse
      val values = sparse.values.clone()
      for (i <- values.indices) values(i) = adjusted(sparse.indices(i), values(i))
      val indices = flags.indices.toArray ++ sparse.indices.map(_ + flags.length)
      new SparseVector(flags.length + width, indices, flags ++ values)
    } else {
      val (dense, all) = (row.toArray, java.util.Arrays.copyOf(flags, flags.length + width))
      for (i <- 0 until width) all(flags.length + i) = adjusted(i, dense(i))
      new DenseVector(all)
    }
  }

  private def kernelValues(row: Vector): Array[Double] = {
    def affine(vector: Vector) = kernel.getGamma * row.dot(vector) + kernel.getCoef0
    val value: Int => Double = kernel.getKind match {
      case Kind.RBF => i => math.exp(-kernel.getGamma * Vectors.sqdist(row, vectors(i)))
      case Kind.LINEAR => i => row.dot(vectors(i))
      case Kind.SIGMOID => i => math.tanh(affine(vectors(i)))
      case Kind.POLYNOMIAL => i => math.pow(affine(vectors(i)), kernel.getDegree.toDouble)
      case other => throw new InvalidInputException(s"Spark cannot score with the kernel $other")
    }
    val values = new Array[Double](vectors.length)
    for (i <- 0 until values.length) values(i) = value(i)
    values
  }

  private def decide(values: Array[Double]): Array[Double] = {
    def sum(ofClass: Int, coefficientRow: Int): Double = {
      val first = coefficientRow * vectors.length
      var (total, i) = (0.0, starts(ofClass))
      while (i < starts(ofClass + 1)) {
        total += coefficients(first + i) * values(i)
        i += 1
      }
      total
    }
    if (labels.isEmpty) Array(sum(0, 0) - model.getRho(0))
    else {
      Array.tabulate(pairs.length) { pair =>
        val (a, b) = pairs(pair)
        sum(a, b - 1) + sum(b, a) - model.getRho(pair)
      }
    }
  }

  private def probabilities(decisions: Array[Double]): Array[Double] = {
    val wins = Array.ofDim[Double](labels.length, labels.length)
    for (((a, b), pair) <- pairs.zipWithIndex) {
      val first = 1 / (1 + math.exp(model.getProbA(pair) * decisions(pair) + model.getProbB(pair)))
      wins(a)(b) = first.max(LeastProbability).min(1 - LeastProbability)
      wins(b)(a) = 1 - wins(a)(b)
    }
    if (labels.length == 2) Array(wins(0)(1), wins(1)(0)) else couple(wins)
  }
}

private[spark] object Machine {
  private val NaN = Double.NaN
  // LIBSVM keeps a pair's probability this far from 0 and 1, and stops coupling at these bounds.
  private val LeastProbability = 1e-7
  private val CouplingTolerance = 0.005
  private val LeastCouplingPasses = 100

  private val parsed = new java.util.WeakHashMap[ModelFile.Pieces, Machine] // Guarded by this.

  /** Parses a file only once in each process, for as long as that array of pieces lives. */
  def of(file: ModelFile.Pieces): Machine = synchronized {
    parsed.computeIfAbsent(file, pieces => new Machine(ModelFile.parse(pieces)))
  }

  private def supportVectors(stored: Model.Matrix): Array[Vector] = {
    var position = 0
    Array.tabulate(stored.getRows.toInt) { row =>
      val length = if (stored.getSparse) stored.getRowLengths(row) else stored.getColumns
      val first = position
      position += length
      val values = Array.tabulate(length) { i =>
        if (stored.getFloatValuesCount > 0) stored.getFloatValues(first + i).toDouble
        else stored.getDoubleValues(first + i)
      }
      def columns = Array.tabulate(length)(i => stored.getValueColumns(first + i))
      if (stored.getSparse) new SparseVector(stored.getColumns, columns, values)
      else new DenseVector(values)
    }
  }

  /**
   * Returns class probabilities, given wins(a)(b), the probability of a against b. This is the
   * second method of Wu, Lin and Weng (2004).
   */
  private def couple(wins: Array[Array[Double]]): Array[Double] = {
    val classes = wins.indices
    val quadratic = Array.tabulate(wins.length, wins.length) { (a, b) =>
      if (a == b) wins.map(row => row(a) * row(a)).sum else -wins(a)(b) * wins(b)(a)
    }
    val shares = Array.fill(wins.length)(1.0 / wins.length)
    // The product of `quadratic` and `shares`. At the optimum, all its elements equal the level.
    val slopes = quadratic.map(_.sum / wins.length)
    def level = Vectors.dense(shares).dot(Vectors.dense(slopes))
    val tolerance = CouplingTolerance / wins.length
    def isOptimal(at: Double) = slopes.forall(slope => (slope - at).abs < tolerance)
    var passes = LeastCouplingPasses.max(wins.length)
    while (passes > 0 && !isOptimal(level)) {
      for (c <- classes) {
        val step = (level - slopes(c)) / quadratic(c)(c)
        shares(c) += step
        for (a <- classes) {
          shares(a) /= 1 + step
          slopes(a) = (slopes(a) + step * quadratic(a)(c)) / (1 + step)
        }
      }
      passes -= 1
    }
    shares
  }
}
