// These types lead from a model's features back to the columns of the user's table.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

#include "core/model/model.h"
#include "core/model/predict/column_mapping.h"

namespace ballast::explain {

inline constexpr int64_t kMaxColumns = 10'000;

// What gets one importance and one contribution: a column of the table, or one element of a vector.
struct RawColumn {
  std::string name;
  int column = 0;  // This is its index among the columns that the mapping scans.
  std::optional<int64_t> element;
  bool is_categorical = false;
};

class RawColumns {
 public:
  // Lists the columns in the table's order. For sparse rows, `stored` has the features that some
  // row stores, in ascending order. The other elements of a long sparse vector are left out, since
  // they are 0 in every row. More than kMaxColumns are InvalidArgument.
  static absl::StatusOr<RawColumns> Create(const model::Model& model,
                                           const model::ColumnMapping& mapping,
                                           std::span<const int32_t> stored);

  int32_t size() const { return list_.size(); }
  const std::vector<RawColumn>& list() const { return list_; }
  // Returns the column that a feature belongs to. Some row must store that feature.
  int32_t Of(int32_t feature) const { return by_feature_.at(feature); }

 private:
  std::vector<RawColumn> list_;
  absl::flat_hash_map<int32_t, int32_t> by_feature_;
};

// Returns the error for a table that has more than kMaxColumns.
absl::Status TooManyColumns();

}  // namespace ballast::explain
