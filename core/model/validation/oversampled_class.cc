#include "core/model/validation/oversampled_class.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/model/validation/copies.h"
#include "core/table/lineage.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

// Copies and geometry are examined in tables up to this size.
constexpr int64_t kMostExaminedRows = 500'000;
constexpr int64_t kMostExaminedCells = 8'000'000;
constexpr int64_t kMostExaminedBytes = 64 * kMiB;
// A class was filled up if over this share of its rows are copies. Less will do if that made it
// exactly as large as another class.
constexpr double kCopiedShare = 0.5;
constexpr double kCopiedShareIfEqual = 0.3;
// The class that it was to match has a share of copies so many times smaller, and has at least so
// many rows for each of the copied class.
constexpr double kRatioOverOther = 3;
constexpr double kLeastOtherSize = 0.5;

struct CopiedClass {
  int32_t index = 0;
  int64_t copies = 0;
  int32_t other = 0;  // The class that it was compared with.
};

std::optional<CopiedClass> FindCopiedClass(const Examples& examples,
                                           std::span<const int32_t> originals) {
  const std::vector<int64_t>& rows = examples.classes.counts;
  std::vector<int64_t> copies(rows.size());
  // A row that only equals rows of other classes is no copy within its own.
  absl::flat_hash_set<std::pair<int32_t, int32_t>> seen;
  for (int32_t row = 0; row < std::ssize(originals); ++row) {
    if (originals[row] == row) continue;
    const int32_t c = examples.row_classes[row];
    if (examples.row_classes[originals[row]] == c || !seen.emplace(originals[row], c).second) {
      ++copies[c];
    }
  }
  const auto share = [&](int32_t c) { return static_cast<double>(copies[c]) / rows[c]; };
  for (int32_t c = 0; c < std::ssize(rows); ++c) {
    for (int32_t other = 0; other < std::ssize(rows); ++other) {
      const bool was_smaller = rows[c] - copies[c] < rows[other] - copies[other];
      if (was_smaller && rows[other] >= kLeastOtherSize * rows[c] &&
          share(c) > (rows[c] == rows[other] ? kCopiedShareIfEqual : kCopiedShare) &&
          share(c) >= kRatioOverOther * share(other)) {
        return CopiedClass{.index = c, .copies = copies[c], .other = other};
      }
    }
  }
  return std::nullopt;
}

// The classes that have new rows, which are those with a step. Empty without lineage.
absl::StatusOr<absl::flat_hash_set<int32_t>> ClassesByLineage(const Examples& examples) {
  absl::flat_hash_set<int32_t> grown;
  const arrow::Schema& schema = examples.rows.schema();
  const int column = schema.GetFieldIndex(std::string(table::kLineageColumns.back()));
  if (column < 0 || table::KindOf(*schema.field(column)->type()) != table::Kind::kNumber) {
    return grown;
  }
  ASSIGN_OR_RETURN(const Buffer<double> steps, table::ReadNumbers(examples.rows, column));
  for (size_t row = 0; row < steps.size(); ++row) {
    if (!std::isnan(steps[row])) grown.insert(examples.row_classes[row]);
  }
  return grown;
}

}  // namespace

absl::StatusOr<std::optional<int32_t>> FindOversampledClass(const Examples& examples,
                                                            std::span<const table::Role> roles,
                                                            ThreadPool& pool) {
  const table::Classes& classes = examples.classes;
  if (classes.size() != 2 || classes.counts[0] != classes.counts[1]) return std::nullopt;
  ASSIGN_OR_RETURN(const absl::flat_hash_set<int32_t> grown, ClassesByLineage(examples));
  if (grown.size() == 1) return *grown.begin();
  const table::Rows& rows = examples.rows;
  if (rows.size() > kMostExaminedRows || rows.size() * std::ssize(roles) > kMostExaminedCells ||
      rows.bytes() > kMostExaminedBytes) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(const std::vector<int32_t> originals, FindCopies(examples, roles, pool));
  if (const std::optional<CopiedClass> copied = FindCopiedClass(examples, originals)) {
    return copied->index;
  }
  ASSIGN_OR_RETURN(const std::vector<int64_t> interpolated,
                   evaluate::FindInterpolatedClasses(examples.rows, roles, pool));
  if (interpolated.size() != 1) return std::nullopt;
  return examples.row_classes[interpolated.front()];
}

absl::Status RefuseCopiedClass(const Examples& examples, std::span<const int32_t> originals) {
  const std::optional<CopiedClass> copied = FindCopiedClass(examples, originals);
  if (!copied) return absl::OkStatus();
  const table::Classes& classes = examples.classes;
  return evaluate::SyntheticRowsError(
      absl::StrCat(
          FormatCount(copied->copies), " of the ", FormatCount(classes.counts[copied->index]),
          " rows of class ", Quoted(classes.names[copied->index]),
          " are copies of others, far more than in class ", Quoted(classes.names[copied->other])),
      "Probabilities fitted to such rows are too high for that class");
}

}  // namespace ballast::model
