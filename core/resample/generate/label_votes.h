// This is MLSMOTE's ranking rule. A new row has each label that more than half of its base and the
// base's neighbours have.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/generate/columns.h"
#include "core/table/label_sets.h"

namespace ballast::resample {

struct ParentLabels {
  // Returns the labels of the rows that start from `base`, in ascending order.
  std::vector<int32_t> Elect(int64_t base, const NeighborLists& neighbors) const;

  int64_t bytes() const {
    return matrix.starts.size() * sizeof(int64_t) + matrix.labels.size() * sizeof(int32_t);
  }

  std::shared_ptr<const table::LabelSets> sets;
  table::LabelMatrix matrix;  // With a row for each parent.
};

// Makes one of the columns that hold the labels. `neighbors` must outlive the result.
absl::StatusOr<ColumnMaker> VoteOnLabels(const ParentCells& parents, int column,
                                         std::shared_ptr<const ParentLabels> labels,
                                         const NeighborLists& neighbors);

}  // namespace ballast::resample
