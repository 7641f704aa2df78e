// This puts the explained rows together with their predictions and their kept columns.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/explain/explained_rows.h"
#include "core/explain/feature_scan.h"
#include "core/explain/options.h"
#include "core/explain/raw_columns.h"
#include "core/explain/survey.h"
#include "core/io/source.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::explain {

class ResultTable {
 public:
  // Names the columns, and returns InvalidArgument if two would have one name. `predictions` is
  // what model::Predict made of the source. With `has_own_means`, each row has a mean score.
  static absl::StatusOr<ResultTable> Create(const model::Model& model, const io::Source& source,
                                            const arrow::Table& predictions,
                                            const RawColumns& columns, bool has_own_means,
                                            const Options& options, Runtime& runtime);

  // Returns about how many bytes that many explained rows take, until they have been written.
  double BytesFor(int64_t rows) const;

  // Returns the table, for model::WritePredictions. `rows` are those that `explained` holds, which
  // gives up its contributions and reasons. Its examples get their names.
  absl::StatusOr<std::shared_ptr<arrow::Table>> Finish(std::span<const int64_t> rows,
                                                       const FeatureScan& scan,
                                                       const Survey& survey,
                                                       ExplainedRows& explained) const;

 private:
  ResultTable() = default;

  absl::Status NameExamples(std::vector<Example>& examples, const FeatureScan& scan) const;

  // This has a row for each of the source's. The columns of the explanation are placeholders.
  std::shared_ptr<arrow::Table> all_rows_;
  int first_own_ = 0;
  int own_columns_ = 0;
  int reasons_ = 0;
  bool is_ranked_ = false;
  bool has_own_means_ = false;
};

}  // namespace ballast::explain
