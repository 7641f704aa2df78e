// These functions handle the labels of multi-label rows, in the layout that core/svm takes. That is
// row-major, with 1 where a row has a label and 0 elsewhere.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/table/columns.h"
#include "core/table/label_sets.h"
#include "core/table/rows.h"

namespace ballast::model {

struct RowLabels {
  Buffer<uint8_t> labels;
  // This is table::kMissing for each row whose labels are not given, and 0 for the others.
  Buffer<int32_t> presence;
};

// It fails as table::LabelSets::Of does.
absl::StatusOr<RowLabels> ReadRowLabels(const table::LabelSets& sets, const table::Rows& rows,
                                        ThreadPool& pool);

// Does the same more slowly, but a row whose labels cannot be read counts as one without any given.
absl::StatusOr<RowLabels> ReadUsableRowLabels(const table::LabelSets& sets,
                                              const table::Rows& rows);

// Returns how many rows have each label.
std::vector<int64_t> CountRowLabels(std::span<const uint8_t> labels, int label_count);

// Returns the rarest label of each row, or `label_count` for a row that has none.
std::vector<int32_t> RarestLabels(std::span<const uint8_t> labels, int label_count);

// Works as evaluate::RefuseSyntheticRows does, with each row's rarest label as its class.
absl::Status RefuseSyntheticLabelRows(const table::LabelSets& sets, const table::Rows& rows,
                                      std::vector<table::Role> roles, ThreadPool& pool);

}  // namespace ballast::model
