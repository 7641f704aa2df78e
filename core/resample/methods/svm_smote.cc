// SVM-SMOTE starts from the support vectors that are not noise. Those in danger step toward a
// neighbour, and the others step outward.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/status_macros.h"
#include "core/resample/methods/borderline.h"
#include "core/resample/methods/sampler_table.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/svm/machine.h"
#include "core/svm/train.h"
#include "core/table/features/statistics.h"

namespace ballast::resample {
namespace {

// The first one-hot column of each code column, counted from `first`, and then the end of the last.
std::vector<int64_t> OneHotStarts(const PointSet& points, int64_t first) {
  std::vector<int64_t> starts(points.code_columns + 1);
  for (size_t cell = 0; cell < points.codes.size(); ++cell) {
    int64_t& width = starts[cell % points.code_columns + 1];
    width = std::max<int64_t>(width, points.codes[cell] - table::kMissing + 1);
  }
  starts[0] = first;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

// A sparse matrix whose Euclidean distances are those of the points.
absl::StatusOr<table::Matrix> WithOneHotCodes(const PointSet& points, double code_penalty) {
  const kernels::MatrixView numbers = points.values.view();
  const std::vector<int64_t> starts = OneHotStarts(points, numbers.columns);
  if (starts.back() > table::kMaxFeatures) {
    return absl::InvalidArgumentError("the table has too many features for the svm method");
  }
  const double mark = std::sqrt(code_penalty / 2);
  Buffer<double> values;
  Buffer<int32_t> columns;
  Buffer<int64_t> row_starts(1, 0);
  numbers.Visit([&](const auto* stored) {
    for (int64_t row = 0; row < numbers.rows; ++row) {
      const int64_t begin = numbers.sparse() ? numbers.row_starts[row] : row * numbers.columns;
      const int64_t end = numbers.sparse() ? numbers.row_starts[row + 1] : begin + numbers.columns;
      for (int64_t i = begin; i < end; ++i) {
        values.push_back(stored[i]);
        columns.push_back(numbers.sparse() ? numbers.value_columns[i] : i - begin);
      }
      for (int c = 0; c < points.code_columns; ++c) {
        values.push_back(mark);
        columns.push_back(starts[c] + points.codes[row * points.code_columns + c] -
                          table::kMissing);
      }
      row_starts.push_back(values.size());
    }
  });
  return table::Matrix(std::move(values), std::move(columns), std::move(row_starts), starts.back());
}

// One over the columns times the variance of all cells: scikit-learn's "scale".
double DefaultGamma(const kernels::MatrixView& rows, ThreadPool& pool) {
  const std::vector<table::ColumnStatistics> columns =
      table::Summarize(rows, table::Medians::kWhereMissing, pool);
  double mean = 0;
  for (const table::ColumnStatistics& column : columns) mean += column.mean / rows.columns;
  double spread = (rows.columns - std::ssize(columns)) * mean * mean;
  for (const table::ColumnStatistics& column : columns) {
    spread += std::pow(column.deviation, 2) + std::pow(column.mean - mean, 2);
  }
  return std::isnormal(spread) ? 1 / spread : 1;
}

// For each parent, whether it is a support vector of an RBF machine with C = 1 on all rows.
// Stored results are made again from these, so a solver that finds others needs a new
// kGeneratorVersion.
absl::StatusOr<std::vector<bool>> FindSupport(const JobContext& job, const Parents& parents) {
  std::vector<bool> support(parents.classes.size());
  const int class_count = job.class_counts.classes.size();
  if (class_count < 2) return support;
  ASSIGN_OR_RETURN(AllRows all, AllRows::Load(job, parents));
  if (all.points.code_columns > 0) {
    ASSIGN_OR_RETURN(all.points.values, WithOneHotCodes(all.points, all.code_penalty));
  }
  const kernels::MatrixView rows = all.points.values.view();
  const double gamma = DefaultGamma(rows, job.pool());
  ASSIGN_OR_RETURN(
      const DeviceLease lease,
      DeviceLease::Take(job.runtime, svm::TrainingDemand(rows, class_count), Phase::kSolve));
  ASSIGN_OR_RETURN(
      const svm::Fit fit,
      svm::Train(*lease.context, {.rows = rows, .classes = all.classes, .class_count = class_count},
                 {.kernel = {.gamma = gamma}, .plain_rounds = true, .progress = lease.progress}));
  for (const int64_t place : fit.support_rows) {
    if (const auto parent = parents.Find(all.row_numbers[place])) support[*parent] = true;
  }
  return support;
}

BaseSelections SelectSupportVectors(const JobContext& job, const Parents& parents,
                                    std::span<const NeighborCounts> counts) {
  ASSIGN_OR_RETURN(const std::vector<bool> support, FindSupport(job, parents));
  std::vector<BaseSelection> selections;
  for (const GrowingClass& growing : parents.growing) {
    std::vector<Stratum> strata = {{.outward = false}, {.outward = true}};
    for (const int64_t parent : growing.members) {
      if (!support[parent] || IsNoise(counts[parent])) continue;
      strata[IsInDanger(counts[parent]) ? 0 : 1].bases.push_back(parent);
    }
    std::erase_if(strata, [](const Stratum& stratum) { return stratum.bases.empty(); });
    for (Stratum& stratum : strata) stratum.weight = stratum.bases.size();
    selections.push_back({.strata = std::move(strata)});
  }
  return selections;
}

AllRowsCost TrainingCost(const Options& /*options*/, const ClassCounts& class_counts) {
  constexpr double kSolverBytes = 64;       // The state of one row in the solver.
  constexpr double kCoefficientBytes = 32;  // A row's coefficient against one other class.
  constexpr double kPairBytes = 128;  // The description and the result of one pair of classes.
  const int classes = class_counts.classes.size();
  const double rows = class_counts.labelled_rows();
  return {.bytes_per_row = kSolverBytes + (classes - 1) * kCoefficientBytes,
          .fixed_bytes = svm::PairCount(classes) * kPairBytes,
          .pairs = rows * rows};
}

}  // namespace

Sampler SvmSmote() {
  return {.name = "svm",
          .parameters = {kBorderNeighbors},
          .counted_neighbors = BorderNeighbors,
          .select_bases = SelectSupportVectors,
          .all_rows_cost = TrainingCost,
          .extrapolates = true};
}

}  // namespace ballast::resample
