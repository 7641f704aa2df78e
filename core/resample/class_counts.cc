#include "core/resample/class_counts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/label_names.h"
#include "core/io/columns/spelling.h"
#include "core/resample/lineage.h"
#include "core/table/roles/interpret.h"
#include "core/table/totals.h"

namespace ballast::resample {
namespace {

// Parents are numbered in 32 bits.
constexpr int64_t kMaxHeldRows = std::numeric_limits<int32_t>::max();

absl::StatusOr<std::vector<int64_t>> AddedByRatio(const table::Classes& classes, double ratio) {
  const int64_t largest = std::ranges::max(classes.counts);
  ASSIGN_OR_RETURN(const int64_t target, SizeByRatio(ratio, largest));
  std::vector<int64_t> added;
  added.reserve(classes.size());
  for (const int64_t count : classes.counts) {
    added.push_back(count < largest ? std::max<int64_t>(target - count, 0) : 0);
  }
  return added;
}

}  // namespace

int64_t ClassCounts::labelled_rows() const {
  return std::reduce(classes.counts.begin(), classes.counts.end());
}

int64_t ClassCounts::held_rows() const {
  return std::inner_product(held.begin(), held.end(), classes.counts.begin(), int64_t{0});
}

int64_t ClassCounts::added_rows() const { return std::reduce(added.begin(), added.end()); }

absl::StatusOr<table::Block> ClassCounts::LabelledOnly(const table::Block& block) const {
  if (classes.unlabelled == 0) return block;
  ASSIGN_OR_RETURN(const Buffer<int32_t> codes, classes.Of(block));
  std::vector<int32_t> labelled;
  for (int32_t i = 0; i < std::ssize(codes); ++i) {
    if (codes[i] >= 0) labelled.push_back(i);
  }
  return block.Take(labelled);
}

absl::Status ClassCounts::ChooseHeld(const Options& options) {
  const bool only_cleans = added_rows() == 0 && options.clean != Cleaning::kNone;
  for (const int64_t rows : added) held.push_back(rows > 0 || only_cleans);
  if (added_rows() == 0) {
    // A label of a set may have no rows.
    const auto size = [](int64_t rows) { return std::pair(rows == 0, rows); };
    held[std::ranges::min_element(classes.counts, {}, size) - classes.counts.begin()] = true;
  }
  return CheckHeldRows(*this);
}

std::string_view ClassNoun(const Options& options) {
  const LabelKind kind = LabelKindOf(options.method);
  if (kind == LabelKind::kClass) return "class";
  return kind == LabelKind::kNumber ? "range" : "label";
}

table::RoleOptions RoleOptionsOf(const Options& options) {
  table::RoleOptions roles = {.carry = options.carry,
                              .categorical = options.categorical,
                              .identifiers = options.identifiers,
                              .numeric = options.numeric,
                              .group = options.group};
  if (!options.row_number.empty()) roles.identifiers.push_back(options.row_number);
  return roles;
}

absl::Status CheckClassCount(const table::Classes& classes, const arrow::Schema& schema,
                             const Options& options) {
  if (classes.size() >= (options.counts.empty() ? 2 : 1)) return absl::OkStatus();
  const std::string column = Quoted(schema.field(classes.column)->name());
  if (classes.size() == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the label column ", column, " is empty in every row; choose another with `label`"));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the label column ", column, " has only one class, ", Quoted(classes.names[0]),
                   ", so there is nothing to balance; choose another column with `label`, or give "
                   "the class a size with `counts`"));
}

absl::StatusOr<std::vector<int64_t>> AddedByCounts(const table::Classes& classes,
                                                   const std::vector<TargetSize>& counts) {
  std::vector<int64_t> added(classes.size());
  std::vector<bool> stated(classes.size());
  for (const TargetSize& count : counts) {
    ASSIGN_OR_RETURN(const int32_t c, classes.Find(count.label));
    if (stated[c]) {
      return absl::InvalidArgumentError(
          absl::StrCat("class ", Quoted(classes.names[c]), " is given two counts"));
    }
    stated[c] = true;
    added[c] = std::max<int64_t>(count.rows - classes.counts[c], 0);
  }
  return added;
}

absl::StatusOr<int64_t> SizeByRatio(double ratio, int64_t largest) {
  if (ratio * largest <= kMaxClassRows) return std::llround(ratio * largest);
  return absl::InvalidArgumentError(absl::StrCat("a ratio of ", ratio, " asks for more than ",
                                                 kMaxClassRows, " rows of a class"));
}

absl::StatusOr<std::vector<int64_t>> RowsToAdd(const table::Classes& classes,
                                               const arrow::Schema& schema, const Options& options,
                                               bool exact_text) {
  ASSIGN_OR_RETURN(std::vector<int64_t> added,
                   options.counts.empty() ? AddedByRatio(classes, options.ratio.value_or(1))
                                          : AddedByCounts(classes, options.counts));
  if (!exact_text) {
    RETURN_IF_ERROR(table::CheckGrowth(classes, schema, std::reduce(added.begin(), added.end())));
  }
  return added;
}

LabelReason ReasonFor(const io::Source& source, const Options& options, int label) {
  if (!options.label.empty()) return LabelReason::kRequested;
  if (source.label_column()) return LabelReason::kFormat;
  const bool named = io::NamesALabel(source.schema()->field(label)->name());
  return named ? LabelReason::kName : LabelReason::kLast;
}

absl::Status CheckTable(const io::Source& source, const Options& options) {
  const arrow::Schema& schema = *source.schema();
  if (options.lineage) RETURN_IF_ERROR(CheckRoomForLineage(schema));
  if (!options.row_number.empty()) {
    RETURN_IF_ERROR(FindRowNumbers(schema, options.row_number).status());
  }
  if (source.rows() > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(source.name(), " has no rows"));
}

absl::Status CheckHeldRows(const ClassCounts& class_counts) {
  if (class_counts.held_rows() <= kMaxHeldRows) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the classes that this job must hold have ", class_counts.held_rows(),
                   " rows, and the limit is ", kMaxHeldRows, "; split the table"));
}

absl::StatusOr<ClassCounts> ReadClasses(const io::Source& source, const Options& options,
                                        const Progress& progress) {
  RETURN_IF_ERROR(CheckTable(source, options));
  const arrow::Schema& schema = *source.schema();
  ASSIGN_OR_RETURN(const int label,
                   table::ChooseLabel(schema, options.label, source.label_column()));
  RETURN_IF_ERROR(io::CheckLabelSpellings(source, label));
  ASSIGN_OR_RETURN(table::Interpretation read,
                   table::Interpret(source, label, RoleOptionsOf(options), progress.Part(0, 0.5)));
  ClassCounts class_counts = {.label_reason = ReasonFor(source, options, label),
                              .source = std::move(read.source),
                              .roles = std::move(read.roles)};
  auto classes = table::CountClasses(*class_counts.source, label, progress.Part(0.5, 1));
  if (absl::IsInvalidArgument(classes.status()) && !options.measures_all_rows &&
      absl::StrContains(classes.status().message(), "measurement") &&
      table::KindOf(*schema.field(label)->type()) == table::Kind::kNumber) {
    return absl::InvalidArgumentError(absl::StrCat(
        classes.status().message(), "; to grow its rare values instead, pass `method=smogn`"));
  }
  ASSIGN_OR_RETURN(class_counts.classes, std::move(classes));
  RETURN_IF_ERROR(CheckClassCount(class_counts.classes, schema, options));
  RETURN_IF_ERROR(table::CheckNoClassOfTotals(*class_counts.source, class_counts.roles,
                                              class_counts.classes, progress.Part(1, 1)));
  return class_counts;
}

absl::StatusOr<ClassCounts> ReadClassCounts(const io::Source& source, const Options& options,
                                            const Progress& progress) {
  RETURN_IF_ERROR(Validate(options));
  ASSIGN_OR_RETURN(ClassCounts class_counts, ReadClasses(source, options, progress));
  ASSIGN_OR_RETURN(class_counts.added,
                   RowsToAdd(class_counts.classes, *source.schema(), options, source.exact_text()));
  RETURN_IF_ERROR(class_counts.ChooseHeld(options));
  return class_counts;
}

}  // namespace ballast::resample
