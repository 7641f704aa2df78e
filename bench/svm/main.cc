// Times training, and prediction if asked, from host memory to host memory, and prints one line of
// JSON.
//
//   svm_bench --rows x.npy --labels y.npy --c 1 --gamma 0.01 --device cuda:0

#include <algorithm>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "bench/support/harness.h"
#include "bench/support/npy.h"
#include "core/svm/predict.h"
#include "core/svm/train.h"

ABSL_FLAG(std::string, rows, "", "A .npy matrix of features");
ABSL_FLAG(std::string, labels, "", "A .npy vector of labels");
ABSL_FLAG(double, c, 1, "The cost of a margin violation");
ABSL_FLAG(double, gamma, 1, "The RBF kernel's gamma");
ABSL_FLAG(double, tolerance, 1e-3, "The gap at which training stops");
ABSL_FLAG(std::string, queries, "", "A .npy matrix of rows to classify");
ABSL_FLAG(std::string, predictions, "", "A file for the queries' classes, as raw int32");

namespace ballast::bench {
namespace {

// Numbers the distinct labels in ascending order.
std::vector<int32_t> ClassesOf(const NpyArray& array) {
  const std::vector<double> labels = array.view().Visit(
      [&](const auto* values) { return std::vector<double>(values, values + array.rows); });
  std::vector<double> distinct = labels;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  std::vector<int32_t> classes(labels.size());
  std::ranges::transform(labels, classes.begin(), [&](double label) {
    return std::ranges::lower_bound(distinct, label) - distinct.begin();
  });
  return classes;
}

absl::StatusOr<double> TimePrediction(const NpyArray& rows, const svm::Fit& fit) {
  ASSIGN_OR_RETURN(const NpyArray queries, ReadNpy(absl::GetFlag(FLAGS_queries)));
  NpyArray vectors = {std::ssize(fit.support_rows), rows.columns, rows.precision};
  const int64_t row_bytes = rows.columns * rows.view().value_bytes();
  for (const int64_t row : fit.support_rows) {
    std::copy_n(rows.bytes.begin() + row * row_bytes, row_bytes, std::back_inserter(vectors.bytes));
  }
  std::vector<int32_t> classes;
  const auto classify = [&](kernels::Context& context) -> absl::Status {
    ASSIGN_OR_RETURN(classes, svm::Classify(context, fit.machine, vectors.view(), queries.view()));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const double seconds, MedianSeconds(classify));
  if (const std::string path = absl::GetFlag(FLAGS_predictions); !path.empty()) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(classes.data()), std::span(classes).size_bytes());
    if (!file.flush()) return absl::InvalidArgumentError("cannot write " + path);
  }
  return seconds;
}

absl::Status Benchmark() {
  ASSIGN_OR_RETURN(const NpyArray rows, ReadNpy(absl::GetFlag(FLAGS_rows)));
  ASSIGN_OR_RETURN(const NpyArray labels, ReadNpy(absl::GetFlag(FLAGS_labels)));
  const std::vector<int32_t> classes = ClassesOf(labels);
  const svm::Examples examples = {
      .rows = rows.view(),
      .classes = classes,
      .class_count = classes.empty() ? 0 : std::ranges::max(classes) + 1};
  const svm::TrainOptions options = {.kernel = {.gamma = absl::GetFlag(FLAGS_gamma)},
                                     .c = absl::GetFlag(FLAGS_c),
                                     .tolerance = absl::GetFlag(FLAGS_tolerance)};
  svm::Fit fit;
  const auto train = [&](kernels::Context& context) -> absl::Status {
    ASSIGN_OR_RETURN(fit, svm::Train(context, examples, options));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const double seconds, MedianSeconds(train));
  std::string fields = absl::StrFormat(
      R"("seconds": %.6f, "objective": %.6f, "rounds": %d, "steps": %d, "gap": %.3g, )"
      R"("support_vectors": %d)",
      seconds, fit.objective, fit.rounds, fit.iterations, fit.gap, fit.support_rows.size());
  if (!absl::GetFlag(FLAGS_queries).empty()) {
    ASSIGN_OR_RETURN(const double predicting, TimePrediction(rows, fit));
    absl::StrAppendFormat(&fields, R"(, "predict_seconds": %.6f)", predicting);
  }
  absl::PrintF("{%s}\n", fields);
  return absl::OkStatus();
}

}  // namespace
}  // namespace ballast::bench

int main(int argc, char** argv) {
  return ballast::bench::Main(argc, argv, ballast::bench::Benchmark);
}
