#include "core/model/predict/bad_rows.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/vectors.h"
#include "core/table/numbers.h"
#include "core/table/roles/text_numbers.h"
#include "core/table/vocabulary.h"

namespace ballast::model {
namespace {

// Products of scaled numbers beyond this may overflow on some device.
constexpr double kLargestScaledNumber = 1e15;
// A reason names about this many bytes of bad cells at most.
constexpr size_t kLongestReason = 300;

// Calls `found(row, fault)` for each cell of the column that is in another unit.
template <typename Found>
absl::Status FindOtherUnits(const ColumnMapping& mapping, const table::Block& block, int column,
                            const Found& found) {
  const auto usual = mapping.units.find(mapping.columns[column]);
  if (usual == mapping.units.end()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(block.batch->column(column)));
  for (int64_t row = 0; row < block.size(); ++row) {
    if (cells.codes[row] == table::kMissing) continue;
    if (const auto fault = usual->second.FaultOf(cells.values[cells.codes[row]])) {
      RETURN_IF_ERROR(found(row, *fault));
    }
  }
  return absl::OkStatus();
}

// Finds the bad rows of one block, by their positions in it.
class BlockInspector {
 public:
  BlockInspector(const Model& model, const ColumnMapping& mapping, const table::Block& block,
                 BadRows& bad)
      : model_(model), mapping_(mapping), block_(block), bad_(bad) {}

  absl::Status Run() {
    int64_t first = 0;
    for (const table::NumericColumn& column : mapping_.encoding.numeric) {
      column.is_vector ? InspectVectors(column, first) : InspectNumbers(column.column, first);
      RETURN_IF_ERROR(FindOtherUnits(mapping_, block_, column.column,
                                     [&](int64_t row, const std::string& fault) {
                                       Note(row, column.column, fault);
                                       return absl::OkStatus();
                                     }));
      first += column.width;
    }
    return absl::OkStatus();
  }

 private:
  void Note(int64_t row, int column, std::string_view fault) {
    std::string& reason = bad_[row];
    if (reason.size() > kLongestReason) return;
    absl::StrAppend(&reason, reason.empty() ? "" : "; ", "column ",
                    Quoted(block_.batch->column_name(column)), ": ", ToUtf8(fault));
  }

  // `place` is the number's column in the matrix of numbers.
  void InspectValue(int64_t row, int column, int64_t place, double value) {
    if (std::isnan(value)) {
      if (model_.imported) Note(row, column, "the cell is missing, and the model cannot fill it");
      return;
    }
    const std::vector<table::Adjustment>& all = mapping_.encoding.adjustments;
    const auto found = mapping_.encoding.sparse || place >= std::ssize(all)
                           ? std::ranges::lower_bound(all, place, {}, &table::Adjustment::column)
                           : all.begin() + place;
    const table::Adjustment own =
        found != all.end() && found->column == place ? *found : table::Adjustment();
    // An unscaled column whose training rows were that large is not at fault.
    const double scale = std::max(own.divisor, std::abs(own.fill));
    if (std::abs(value - own.offset) <= kLargestScaledNumber * scale && !std::isinf(value)) return;
    Note(row, column,
         absl::StrCat("'", value, std::isinf(value) ? "' is infinite" : "' is too large"));
  }

  void InspectNumbers(int column, int64_t place) {
    const std::shared_ptr<arrow::Array> cells = block_.batch->column(column);
    const char decimal = table::DecimalOf(*block_.batch->schema()->field(column));
    std::vector<double> values(block_.size());
    const bool all_read = table::ReadNumbers(*cells, 0, values, decimal).ok();
    for (int64_t row = 0; row < block_.size(); ++row) {
      const absl::Status status =
          all_read ? absl::OkStatus() : table::ReadNumbers(*cells, row, {&values[row], 1}, decimal);
      status.ok() ? InspectValue(row, column, place, values[row])
                  : Note(row, column, status.message());
    }
  }

  void InspectVector(int64_t row, const table::NumericColumn& column, int64_t first,
                     const io::Vector& vector) {
    const bool any_width = mapping_.any_width && &column == &mapping_.encoding.numeric.back();
    if (vector.size != column.width && !any_width) {
      return Note(row, column.column,
                  absl::StrCat("the vector has ", vector.size, " elements where ", column.width,
                               " are expected"));
    }
    for (size_t i = 0; i < vector.values.size(); ++i) {
      InspectValue(row, column.column, first + vector.index(i), vector.values[i]);
    }
  }

  void InspectVectors(const table::NumericColumn& column, int64_t first) {
    const std::shared_ptr<arrow::Array> cells = block_.batch->column(column.column);
    const absl::StatusOr<io::VectorColumn> all = io::VectorColumn::Create(cells);
    for (int64_t row = 0; row < block_.size(); ++row) {
      if (cells->IsNull(row)) {
        InspectValue(row, column.column, first, NAN);
      } else if (all.ok()) {
        InspectVector(row, column, first, (*all)[row]);
      } else if (const auto one =
                     io::VectorColumn::Create(cells->Slice(row, 1), block_.RowNumber(row));
                 one.ok()) {
        InspectVector(row, column, first, (*one)[0]);
      } else {
        Note(row, column.column, one.status().message());
      }
    }
  }

  const Model& model_;
  const ColumnMapping& mapping_;
  const table::Block& block_;
  BadRows& bad_;
};

}  // namespace

absl::StatusOr<BadRows> FindBadRows(const Model& model, const ColumnMapping& mapping,
                                    const table::Rows& rows, ThreadPool& pool) {
  std::vector<BadRows> by_block(rows.blocks().size());
  RETURN_IF_ERROR(pool.ForEach(by_block.size(), [&](int64_t b) {
    return BlockInspector(model, mapping, rows.blocks()[b], by_block[b]).Run();
  }));
  BadRows bad;
  for (size_t b = 0; b < by_block.size(); ++b) {
    for (auto& [row, reason] : by_block[b]) {
      bad.emplace_hint(bad.end(), rows.start(b) + row, std::move(reason));
    }
  }
  return bad;
}

absl::Status CheckUnits(const ColumnMapping& mapping, const table::Rows& rows, ThreadPool& pool) {
  if (mapping.units.empty()) return absl::OkStatus();
  return pool.ForEach(rows.blocks().size(), [&](int64_t b) -> absl::Status {
    const table::Block& block = rows.blocks()[b];
    for (const table::NumericColumn& column : mapping.encoding.numeric) {
      RETURN_IF_ERROR(
          FindOtherUnits(mapping, block, column.column, [&](int64_t row, const std::string& fault) {
            return absl::InvalidArgumentError(
                absl::StrCat(block.Locate(row, column.column), ": ", fault));
          }));
    }
    return absl::OkStatus();
  });
}

}  // namespace ballast::model
