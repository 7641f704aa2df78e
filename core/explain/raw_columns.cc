#include "core/explain/raw_columns.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/number_text.h"
#include "base/text.h"

namespace ballast::explain {
namespace {

// A sparse vector of up to this size has the same columns, whichever rows are explained.
constexpr int64_t kShortVector = 1024;

struct ColumnWithFeatures {
  RawColumn column;
  std::vector<int32_t> features;
};

// Returns the elements to list of a sparse vector whose features start at `first`.
std::vector<int64_t> SparseElements(std::span<const int32_t> stored, int64_t first, int64_t width,
                                    bool any_width) {
  std::vector<int64_t> elements;
  // LIBSVM text seldom uses element 0.
  for (int64_t element = 1; width <= kShortVector && element < width; ++element) {
    elements.push_back(element);
  }
  for (const int32_t feature : stored) {
    if (feature >= first && (any_width || feature < first + width)) {
      elements.push_back(feature - first);
    }
  }
  return elements;
}

// Returns the numbers of one column, as offsets from its first. `flagged` lists those that have an
// is-missing feature.
std::vector<int64_t> ElementsOf(const model::ColumnMapping& mapping, size_t index, int64_t first,
                                std::span<const int32_t> stored, std::span<const int64_t> flagged) {
  const table::NumericColumn& column = mapping.encoding.numeric[index];
  if (!column.is_vector || !mapping.encoding.sparse) {
    std::vector<int64_t> all(std::min(column.width, kMaxColumns + 1));
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  const bool is_last = index + 1 == mapping.encoding.numeric.size();
  std::vector<int64_t> elements =
      SparseElements(stored, first, column.width - mapping.shifted, mapping.any_width && is_last);
  elements.insert(elements.end(), flagged.begin(), flagged.end());
  std::ranges::sort(elements);
  elements.erase(std::ranges::unique(elements).begin(), elements.end());
  return elements;
}

}  // namespace

absl::StatusOr<RawColumns> RawColumns::Create(const model::Model& model,
                                              const model::ColumnMapping& mapping,
                                              std::span<const int32_t> stored) {
  const table::FeatureEncoding& encoding = mapping.encoding;
  const auto name_of = [&](int scanned, const auto& trained, size_t index) {
    const bool has_own = model.named_columns && !model.imported;
    return ToUtf8(has_own ? model.columns[trained[index].column]
                          : mapping.schema->field(scanned)->name());
  };

  // The features come in the order that model::OneHot gives them.
  std::vector<ColumnWithFeatures> found;
  int64_t feature = mapping.shifted ? 1 : 0;
  for (size_t i = 0; i < encoding.categorical.size(); ++i) {
    const table::CategoricalColumn& column = encoding.categorical[i];
    std::vector<int32_t> features(column.feature_count());
    std::iota(features.begin(), features.end(), feature);
    feature += column.feature_count();
    found.push_back({{.name = name_of(column.column, model.encoding.categorical, i),
                      .column = column.column,
                      .is_categorical = true},
                     std::move(features)});
  }
  const std::vector<int32_t>& flags = encoding.missing_features;
  const int64_t first_flag = feature;
  const int64_t first_number = feature + std::ssize(flags);
  int64_t number = 0;
  for (size_t i = 0; i < encoding.numeric.size(); number += encoding.numeric[i++].width) {
    const table::NumericColumn& column = encoding.numeric[i];
    std::vector<int64_t> flagged;
    for (auto flag = std::ranges::lower_bound(flags, number);
         flag != flags.end() && *flag < number + column.width; ++flag) {
      flagged.push_back(*flag - number);
    }
    const std::string name = name_of(column.column, model.encoding.numeric, i);
    for (const int64_t element : ElementsOf(mapping, i, first_number + number, stored, flagged)) {
      if (std::ssize(found) >= kMaxColumns) return TooManyColumns();
      ColumnWithFeatures& added = found.emplace_back();
      added.column = {.name = column.is_vector ? absl::StrCat(name, "_", element) : name,
                      .column = column.column,
                      .element = column.is_vector ? std::optional(element) : std::nullopt};
      added.features.push_back(first_number + number + element);
      const auto flag = std::ranges::lower_bound(flags, number + element);
      if (flag != flags.end() && *flag == number + element) {
        added.features.push_back(first_flag + (flag - flags.begin()));
      }
    }
  }
  if (std::ssize(found) > kMaxColumns) return TooManyColumns();
  std::ranges::stable_sort(
      found, {}, [&](const ColumnWithFeatures& one) { return mapping.columns[one.column.column]; });

  RawColumns columns;
  for (ColumnWithFeatures& one : found) {
    for (const int32_t own : one.features) columns.by_feature_[own] = columns.size();
    columns.list_.push_back(std::move(one.column));
  }
  // The feature that a shift adds is 0 in every row, so it may count with any column.
  if (mapping.shifted) columns.by_feature_[0] = 0;
  return columns;
}

absl::Status TooManyColumns() {
  return absl::InvalidArgumentError(absl::StrCat(
      "the rows use more than ", FormatCount(kMaxColumns),
      " columns or elements of vectors, which is the most that can be explained; train on fewer "
      "columns, or, if the rows are sparse, explain fewer rows at a time"));
}

}  // namespace ballast::explain
