#include "tests/core/model/test_models.h"

#include "arrow/array/array_primitive.h"
#include "arrow/scalar.h"
#include "arrow/table.h"

#include "tests/core/runtime/test_runtime.h"
#include "tests/core/table/test_tables.h"

namespace ballast::model {

SourcePointer Csv(const std::string& text) { return table::SourceOf("table.csv", text); }

SourcePointer Libsvm(const std::string& text) { return table::SourceOf("table.libsvm", text); }

absl::StatusOr<TrainResult> TrainOn(const SourcePointer& source, const TrainOptions& options) {
  TestRuntime runtime;
  return Train(*source, options, runtime);
}

absl::StatusOr<PredictResult> PredictOn(const Model& model, const SourcePointer& source) {
  TestRuntime runtime;
  return Predict(model, *source, {.decision_values = true}, runtime);
}

Model MixedModel() {
  return TrainOn(Csv(kMixedTable), {.columns = {.label = "answer"}, .machine = {.c = 100}})
      .value()
      .model;
}

std::vector<std::string> Labels(const PredictResult& result) {
  std::vector<std::string> labels(result.table->num_rows());
  for (size_t i = 0; i < labels.size(); ++i) {
    labels[i] = result.table->column(0)->GetScalar(i).ValueOrDie()->ToString();
  }
  return labels;
}

std::vector<double> Decisions(const PredictResult& result, int pair) {
  std::vector<double> decisions;
  for (const auto& chunk : result.table->column(1 + pair)->chunks()) {
    const double* values = static_cast<const arrow::DoubleArray&>(*chunk).raw_values();
    decisions.insert(decisions.end(), values, values + chunk->length());
  }
  return decisions;
}

}  // namespace ballast::model
