#include "core/evaluate/synthetic_rows.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/evaluate/evidence.h"
#include "core/evaluate/labelled_points.h"
#include "core/table/lineage.h"
#include "core/table/numbers.h"

namespace ballast::evaluate {
namespace {

constexpr int64_t kCellBudget = 300'000'000;
constexpr int64_t kQuickCellBudget = 100'000'000;

absl::Status InflatedScoresError(std::string_view evidence) {
  return SyntheticRowsError(evidence, "Scores measured on such rows are too high");
}

std::string Describe(const table::Rows& rows, const Evidence& evidence,
                     LabelKind kind = LabelKind::kClass) {
  const auto [first, second] = std::minmax(evidence.example[1], evidence.example[2]);
  const bool is_class = kind == LabelKind::kClass;
  const std::string& name = evidence.of->name;
  return absl::StrCat(
      "of ", evidence.queries, " rows tested among the ",
      FormatCount(std::ssize(evidence.of->rows)),
      is_class ? absl::StrCat(" of class ", Quoted(name))
               : absl::StrCat(" in the label's ", name, " third"),
      ", ", evidence.fits, " lie on the straight line between two nearby rows of that ",
      is_class ? "class" : "third", ", as row ", rows.RowNumber(evidence.example[0]) + 1,
      " does between rows ", rows.RowNumber(first) + 1, " and ", rows.RowNumber(second) + 1);
}

std::string DescribeNoise(const table::Rows& rows, const Evidence& suspect) {
  return absl::StrCat("of ", suspect.queries, " rows tested in the label's ", suspect.of->name,
                      " third, ", suspect.fits, " are another row with a little noise, as row ",
                      rows.RowNumber(suspect.example[0]) + 1, " is row ",
                      rows.RowNumber(suspect.example[1]) + 1);
}

std::string DescribeAppended(const table::Rows& rows, const AppendedRows& found) {
  const CloseRows& close = found.appended;
  return absl::StrCat(
      "the rows from row ", rows.RowNumber(rows.size() - found.count) + 1,
      " on have their labels in one range, and of ", close.queries, " of them tested, ", close.fits,
      " are far closer to an earlier row than chance explains, as row ",
      rows.RowNumber(close.example[0]) + 1, " is to row ", rows.RowNumber(close.example[1]) + 1);
}

// `made` is what a cell of that lineage column says of its row, if the cell `marks` it.
absl::Status RefuseByLineage(const table::Rows& rows, std::string_view name, bool (*marks)(double),
                             std::string_view made) {
  const int column = rows.schema().GetFieldIndex(std::string(name));
  if (column < 0 || table::KindOf(*rows.schema().field(column)->type()) != table::Kind::kNumber) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Buffer<double> cells, table::ReadNumbers(rows, column));
  const auto first = std::ranges::find_if(cells, marks);
  if (first == cells.end()) return absl::OkStatus();
  return InflatedScoresError(absl::StrCat(
      "column ", Quoted(name), " marks ", FormatCount(std::ranges::count_if(cells, marks)), " as ",
      made, ", such as row ", rows.RowNumber(first - cells.begin()) + 1));
}

}  // namespace

absl::Status SyntheticRowsError(std::string_view evidence, std::string_view harm) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the table holds synthetic rows: ", evidence, ". ", harm,
      ". Validate on the table as it was before oversampling, since tuning, and training with "
      "`oversample` and `folds`, oversample inside each fold. If the rows are known to be real, "
      "pass `allow_synthetic`"));
}

absl::Status RefuseSyntheticRows(const table::Rows& rows, std::span<const table::Role> roles,
                                 ThreadPool& pool) {
  if (std::ranges::count(roles, table::Role::kLabel) == 0) return absl::OkStatus();
  const auto has_moved = [](double step) { return std::abs(step) > 0; };
  RETURN_IF_ERROR(RefuseByLineage(rows, table::kStepColumn, has_moved, "made between two others"));
  ASSIGN_OR_RETURN(LabelledPoints read, ReadPoints(rows, roles, pool));
  const std::vector<Evidence> found = FindOversampled(read, kCellBudget, pool);
  return found.empty() ? absl::OkStatus() : InflatedScoresError(Describe(rows, found.front()));
}

absl::Status RefuseSyntheticValues(const table::Rows& rows, std::span<const table::Role> roles,
                                   ThreadPool& pool) {
  // A row with noise has a base, but no step.
  const auto has_base = [](double base) { return !std::isnan(base); };
  RETURN_IF_ERROR(RefuseByLineage(rows, table::kBaseColumn, has_base, "made from others"));
  ASSIGN_OR_RETURN(LabelledPoints read, ReadPoints(rows, roles, pool, LabelKind::kNumber));
  if (read.classes.empty()) return absl::OkStatus();
  if (const auto found = FindInterpolatedThird(read, kCellBudget, pool)) {
    return InflatedScoresError(Describe(rows, *found, LabelKind::kNumber));
  }
  if (const auto noisy = FindNoisyThird(read, pool))
    return InflatedScoresError(DescribeNoise(rows, *noisy));
  const auto appended = FindAppendedRows(read, pool);
  return appended ? InflatedScoresError(DescribeAppended(rows, *appended)) : absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> FindInterpolatedClasses(const table::Rows& rows,
                                                             std::span<const table::Role> roles,
                                                             ThreadPool& pool) {
  ASSIGN_OR_RETURN(LabelledPoints read, ReadPoints(rows, roles, pool));
  std::vector<int64_t> examples;
  if (read.classes.empty()) return examples;
  const std::vector<int64_t> positions = SortByContent(read, pool);
  for (const Evidence& evidence : FindOversampled(read, kQuickCellBudget, pool)) {
    examples.push_back(positions[evidence.example[0]]);
  }
  return examples;
}

}  // namespace ballast::evaluate
