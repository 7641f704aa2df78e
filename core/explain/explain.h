// This tells which columns a model relies on, and why it gives each row its score.
// docs/reference/explain.md defines both.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/explain/explained_rows.h"
#include "core/explain/importance.h"
#include "core/explain/options.h"
#include "core/explain/raw_columns.h"
#include "core/io/source.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::explain {

// Describes the contributions of all the explained rows.
struct ContributionSummary {
  int64_t rows = 0;
  bool is_top = false;       // If true, these are only the rows with the highest scores.
  int32_t permutations = 0;  // This is 0 if the contributions are exact.
  // For each column, these are the mean size of its contributions, and the root mean square of
  // their estimated standard errors.
  std::vector<double> sizes;
  std::vector<double> errors;
  bool is_from_sample = false;  // If true, the errors leave out that of a sample of the table.
  // These are the root mean squares of all the contributions, and of all their standard errors.
  double typical_size = 0;
  double typical_error = 0;
};

struct Explanation {
  int64_t rows = 0;
  int64_t bad_rows = 0;  // These are among the rows, but take part in nothing.
  // This is the class or label whose score is explained. It is empty for a regression, and where
  // each row's predicted class is explained.
  std::string target;
  std::optional<double> mean_score;  // There is none where each row has its own class.
  std::vector<RawColumn> columns;
  std::vector<int32_t> ranking;  // These are indices of the columns, the most important first.
  Importances importances;

  // The summary is set with Options::contributions or Options::examples.
  std::optional<ContributionSummary> contributions;
  std::shared_ptr<arrow::Table> table;  // This is for model::WritePredictions.
  std::vector<Example> examples;        // Their rows are numbered as in the source.
};

// Returns what an explanation with these options expects of its table.
io::ExpectedTable ExpectedTableFor(const model::Model& model, const Options& options);

// Returns an error if the model cannot be explained with those options. It reads no rows.
absl::Status CheckOptions(const model::Model& model, const Options& options);

// Explains the model on the source, which should have been opened with ExpectedTableFor. It
// scans the source a few times in large blocks, and holds a device only while it scores one. On one
// device, the result depends only on the model, the rows and the options.
absl::StatusOr<Explanation> Explain(const model::Model& model, const io::Source& source,
                                    const Options& options, Runtime& runtime);

}  // namespace ballast::explain
