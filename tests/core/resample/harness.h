#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/files/part.h"
#include "core/resample/plan.h"
#include "tests/core/runtime/test_runtime.h"
#include "tests/support/status.h"

namespace ballast::resample {

using Input = std::vector<io::Part>;
using Batch = std::shared_ptr<arrow::RecordBatch>;

// For tests that compare with plain Euclidean distances.
inline constexpr table::Scaling kUnscaled = table::Scaling::kNone;

Input Csv(std::string text);
Input Libsvm(std::string text);
Input File(const std::string& public_data);

struct JsonColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string cells;  // A JSON array.
};
Batch MakeBatch(const std::vector<JsonColumn>& columns);
// An Arrow stream, in batches of that many rows.
Input Arrow(const Batch& batch, int64_t batch_rows = 1000);

// A column's cells, with NaN or "null" for a missing one.
std::vector<double> Numbers(const Batch& rows, const std::string& column);
std::vector<std::string> Texts(const Batch& rows, const std::string& column);

template <typename T>
std::map<T, int> Histogram(const std::vector<T>& values) {
  std::map<T, int> counts;
  for (const T& value : values) ++counts[value];
  return counts;
}

double Mean(const std::vector<double>& values);

struct Origin {
  int64_t base;
  int64_t neighbor;
  double step;
};

struct Outcome {
  const Summary& summary() const { return plan->summary(); }
  std::vector<std::string> warnings() const { return runtime->warnings(); }
  Batch Read(int64_t begin, int64_t end) const;
  // As a file of that name.
  std::string Write(const std::string& name, int64_t begin, int64_t end) const;
  std::string Write(const std::string& name) const { return Write(name, 0, plan->rows()); }

  // These two need the lineage.
  std::vector<Origin> Lineage() const;
  std::map<int64_t, int> BaseUses() const;

  std::unique_ptr<TestRuntime> runtime;
  std::shared_ptr<const Plan> plan;
  Batch rows;      // The whole output.
  Batch new_rows;  // Its last rows_added rows.
};

absl::StatusOr<Outcome> Oversample(const Input& input, const Options& options = {},
                                   const TestRuntime::Options& machine = {});

// Labelled points, and what plain float64 arithmetic says of them.
struct Cloud {
  // Shuffled Gaussian classes 0, 1 .. of these sizes, each `distance` beyond the last in every
  // column.
  static Cloud Blobs(const std::vector<int>& sizes, double distance, int columns = 3);

  void Add(std::vector<double> point, int label);
  // Columns x0, x1 .. and label.
  std::string Text() const;

  std::vector<int64_t> RowsOf(int label) const;
  // The k nearest others of `row` among those that are `eligible`, or among all.
  std::vector<int64_t> Nearest(int64_t row, int k,
                               const std::function<bool(int64_t)>& eligible = {}) const;
  std::vector<int64_t> NearestOfItsClass(int64_t row, int k) const;
  // How many of its k nearest are of another class.
  int OtherClassCount(int64_t row, int k) const;

  std::vector<std::vector<double>> points;
  std::vector<int> labels;
};

// Expects that each new row's first columns lie where its lineage says.
void ExpectOnSegments(const Outcome& outcome, const Cloud& cloud);
// Expects that each new row steps toward one of the k nearest of its base's class.
void ExpectTrueNeighbors(const Outcome& outcome, const Cloud& cloud, int k);

}  // namespace ballast::resample
