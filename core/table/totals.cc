#include "core/table/totals.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/table/numbers.h"
#include "core/table/roles/text_numbers.h"

namespace ballast::table {
namespace {

// A total may have been summed before its terms were rounded.
constexpr double kRounding = 1e-4;
// Fewer numbers than this add up to the next by chance.
constexpr int64_t kLeastTerms = 3;

// Takes the cells of one column in order. A missing cell is NaN.
struct ColumnSum {
  void Add(double cell) {
    if (std::isfinite(last) && last != 0) {
      sum += last;
      largest = std::max(largest, std::abs(last));
      ++terms;
    }
    last = cell;
  }

  bool ends_in_total() const {
    return terms >= kLeastTerms && std::abs(last) > largest &&
           std::abs(last - sum) <= kRounding * std::abs(sum);
  }

  double last = 0;
  // Of the cells above the last.
  double sum = 0;
  double largest = 0;
  int64_t terms = 0;
};

}  // namespace

absl::Status CheckNoClassOfTotals(const io::Source& source, std::span<const Role> roles,
                                  const Classes& classes, const Progress& progress) {
  if (source.exact_text() || std::ranges::count(classes.counts, 1) == 0) return absl::OkStatus();
  std::vector<int> columns = {classes.column};
  for (int column = 0; column < std::ssize(roles); ++column) {
    const bool is_single = !IsNested(*source.schema()->field(column)->type());
    if (roles[column] == Role::kNumeric && is_single) columns.push_back(column);
  }
  std::vector<ColumnSum> sums(columns.size() - 1);
  int32_t last_class = kMissing;
  const auto add = [&](const io::Batch& batch) -> absl::Status {
    std::vector<double> cells(batch.data->num_rows());
    if (cells.empty()) return absl::OkStatus();
    for (size_t i = 0; i < sums.size(); ++i) {
      // A cell that is no number is reported, with its place, where the features are read.
      if (!ReadNumbers(*batch.data->column(i + 1), 0, cells,
                       DecimalOf(*batch.data->schema()->field(i + 1)))
               .ok()) {
        std::ranges::fill(cells, NAN);
      }
      for (const double cell : cells) sums[i].Add(cell);
    }
    ASSIGN_OR_RETURN(const Cells label, Cells::Of(batch.data->column(0)->Slice(cells.size() - 1)));
    classes.names.Encode(label, &last_class);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(source.Scan({.columns = columns, .progress = progress}, add));
  const int64_t filled =
      std::ranges::count_if(sums, [](const ColumnSum& one) { return !std::isnan(one.last); });
  // Some columns may hold a mean instead.
  const int64_t needed = std::clamp<int64_t>(filled, 1, 2);
  if (last_class < 0 || classes.counts[last_class] > 1 ||
      std::ranges::count_if(sums, &ColumnSum::ends_in_total) < needed) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("row ", source.rows(),
                   ", the last, holds the sums of its columns, and so looks like totals; "
                   "delete it, or, if it is a row like the others, pass `exact_text`"));
}

}  // namespace ballast::table
