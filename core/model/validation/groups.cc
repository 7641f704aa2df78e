#include "core/model/validation/groups.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/io/arrow_status.h"
#include "core/model/row_labels.h"
#include "core/model/validation/copies.h"
#include "core/model/validation/oversampled_class.h"
#include "core/model/validation/time_order.h"
#include "core/table/lineage.h"
#include "core/table/messages.h"
#include "core/table/roles/column_names.h"

namespace ballast::model {
namespace {

// A value of an identifier that has over this share of the rows, and over so many, names no entity.
// It is a placeholder, such as 0 for every guest.
constexpr double kPlaceholderShare = 0.2;
constexpr int64_t kPlaceholderRows = 20;
// Joining groups may not make one with over this share of the rows, unless it is no more than so
// many times as large as the largest before.
constexpr double kLargestShare = 1.0 / 3;
constexpr double kLargestGrowth = 1.5;

// Disjoint sets of rows, by union-find.
class RowSets {
 public:
  explicit RowSets(int64_t rows) : parents_(rows), sizes_(rows, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int64_t largest() const { return largest_; }

  // Joins each row with the first row that has its key. A negative key joins nothing. Keys are
  // below the number of rows. Returns how many rows have the key of an earlier one.
  int64_t Join(std::span<const int32_t> keys) {
    std::vector<int32_t> firsts(keys.size(), -1);
    int64_t repeats = 0;
    for (int32_t row = 0; row < std::ssize(keys); ++row) {
      PollCancellation(row);
      if (keys[row] < 0) continue;
      if (firsts[keys[row]] < 0) {
        firsts[keys[row]] = row;
        continue;
      }
      ++repeats;
      const int32_t a = Root(firsts[keys[row]]);
      const int32_t b = Root(row);
      if (a == b) continue;
      const auto [kept, merged] = std::minmax(a, b);
      parents_[merged] = kept;
      largest_ = std::max<int64_t>(largest_, sizes_[kept] += sizes_[merged]);
    }
    return repeats;
  }

  // Each row's set, numbered in the order of their first rows.
  std::vector<int32_t> Numbers() {
    std::vector<int32_t> numbers(parents_.size());
    int32_t next = 0;
    for (int32_t row = 0; row < std::ssize(numbers); ++row) {
      const int32_t root = Root(row);
      numbers[row] = root == row ? next++ : numbers[root];
    }
    return numbers;
  }

 private:
  int32_t Root(int32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  std::vector<int32_t> parents_;  // The root of a set is its first row.
  std::vector<int32_t> sizes_;    // Of the roots.
  int64_t largest_ = 1;
};

bool HasGrownTooLarge(const RowSets& sets, int64_t largest_before, int64_t rows) {
  return sets.largest() > std::max(kLargestShare * rows, kLargestGrowth * largest_before);
}

// A number for each distinct value of the column, or table::kMissing.
absl::StatusOr<std::vector<int32_t>> KeysOf(const table::Rows& rows, int column) {
  table::Vocabulary values;
  std::vector<int32_t> keys;
  for (const table::Block& block : rows.blocks()) {
    RETURN_IF_ERROR(CheckCancelled());
    const absl::StatusOr<table::Cells> cells = table::Cells::Of(block.batch->column(column));
    RETURN_IF_ERROR(
        io::Within(absl::StrCat("group column ", Quoted(rows.schema().field(column)->name())),
                   cells.status()));
    for (const int32_t code : cells->codes) {
      keys.push_back(code == table::kMissing ? code : values.Add(cells->values[code]));
    }
  }
  return keys;
}

void DropPlaceholders(std::vector<int32_t>& keys) {
  std::vector<int32_t> counts(keys.size());
  for (const int32_t key : keys) {
    if (key >= 0) ++counts[key];
  }
  const double most = std::max<double>(kPlaceholderShare * keys.size(), kPlaceholderRows);
  std::ranges::replace_if(
      keys, [&](int32_t key) { return key >= 0 && counts[key] > most; }, table::kMissing);
}

// The columns that name a row's person or thing. Users often leave those out with --carry.
std::vector<int> IdentifierColumns(const arrow::Schema& schema,
                                   std::span<const table::Role> roles) {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(roles); ++column) {
    const arrow::Field& field = *schema.field(column);
    if (table::IsLineage(field.name()) || table::IsNested(*field.type())) continue;
    const table::NameHint hint = table::HintOf(field.name());
    const bool is_named = hint == table::NameHint::kEntity || hint == table::NameHint::kId;
    if (roles[column] == table::Role::kIdentifier ||
        (roles[column] == table::Role::kCarried && is_named)) {
      columns.push_back(column);
    }
  }
  return columns;
}

// InvalidArgument if the columns together link too many rows.
absl::StatusOr<RowSets> JoinByAll(const table::Rows& rows, std::span<const int> columns,
                                  FoldGroups& causes) {
  RowSets sets(rows.size());
  causes.columns.clear();
  int64_t largest_alone = 1;
  for (const int column : columns) {
    ASSIGN_OR_RETURN(std::vector<int32_t> keys, KeysOf(rows, column));
    DropPlaceholders(keys);
    RowSets alone(rows.size());
    if (alone.Join(keys) == 0) continue;
    largest_alone = std::max(largest_alone, alone.largest());
    sets.Join(keys);
    causes.columns.push_back(rows.schema().field(column)->name());
  }
  if (!HasGrownTooLarge(sets, largest_alone, rows.size())) return sets;
  return absl::InvalidArgumentError(
      absl::StrCat("the identifiers ", table::ListOf(causes.columns),
                   " all repeat, and together they link ", sets.largest(), " of the ", rows.size(),
                   " rows, so folds cannot keep the rows of each together; set `group` to the one "
                   "that will have new values when the model is used"));
}

// Where all identifiers link too many rows, those of people and accounts go before those of things.
absl::StatusOr<RowSets> JoinByIdentifiers(const table::Rows& rows,
                                          std::span<const table::Role> roles, FoldGroups& causes) {
  std::vector<int> columns = IdentifierColumns(rows.schema(), roles);
  absl::StatusOr<RowSets> by_all = JoinByAll(rows, columns, causes);
  if (by_all.ok()) return by_all;
  std::erase_if(columns, [&](int column) {
    return table::HintOf(rows.schema().field(column)->name()) != table::NameHint::kEntity;
  });
  absl::StatusOr<RowSets> by_entities = JoinByAll(rows, columns, causes);
  return causes.columns.empty() ? by_all : by_entities;
}

// One number beside categories is too few for geometry to show synthetic rows. Those have all the
// categories of a parent, so there the categories alone tell copies.
std::vector<table::Role> RolesForCopies(std::vector<table::Role> roles,
                                        const table::FeatureEncoding& encoding) {
  if (encoding.numeric_width() == 1 && encoding.categorical.size() > 1) {
    std::ranges::replace(roles, table::Role::kNumeric, table::Role::kCarried);
  }
  return roles;
}

}  // namespace

absl::StatusOr<RowGroups> GroupRows(const TrainingData& data,
                                    const table::FeatureEncoding& encoding,
                                    bool wants_probabilities, Runtime& runtime) {
  const Examples& examples = data.examples;
  const std::vector<table::Role>& roles = data.columns.roles;
  const table::Rows& rows = examples.rows;
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
  const bool needs_real_rows =
      !data.columns.precomputed && !evaluate::kAllowSynthetic.In(data.task.fields);
  const bool refuses_synthetic = needs_real_rows && svm::IsClassifier(data.task.type);
  if (refuses_synthetic && examples.label_count() > 0) {
    RETURN_IF_ERROR(RefuseSyntheticLabelRows(examples.label_sets, rows, roles, runtime.pool()));
  } else if (refuses_synthetic) {
    RETURN_IF_ERROR(evaluate::RefuseSyntheticRows(rows, roles, runtime.pool()));
  } else if (needs_real_rows && svm::IsRegressor(data.task.type)) {
    RETURN_IF_ERROR(evaluate::RefuseSyntheticValues(rows, roles, runtime.pool()));
  }
  RowGroups groups;
  RowSets sets(rows.size());
  if (!data.time.empty()) {
    ASSIGN_OR_RETURN(const int column, table::FindColumn(rows.schema(), data.time, "time"));
    ASSIGN_OR_RETURN(groups.instants, RankInTime(rows, column, data.date_order));
    groups.causes.time = rows.schema().field(column)->name();
  } else if (const std::string& name = data.group; name.empty()) {
    ASSIGN_OR_RETURN(sets, JoinByIdentifiers(rows, roles, groups.causes));
  } else {
    ASSIGN_OR_RETURN(const int column, table::FindColumn(rows.schema(), name, "group"));
    ASSIGN_OR_RETURN(const std::vector<int32_t> keys, KeysOf(rows, column));
    sets.Join(keys);
    groups.causes.columns = {rows.schema().field(column)->name()};
  }

  ASSIGN_OR_RETURN(const std::vector<int32_t> originals,
                   FindCopies(examples, RolesForCopies(roles, encoding), runtime.pool()));
  if (refuses_synthetic && wants_probabilities && examples.label_count() == 0) {
    RETURN_IF_ERROR(RefuseCopiedClass(examples, originals));
  }
  // A later row that repeats an earlier one gives away no more than the rows to predict will.
  if (!data.time.empty()) return groups;
  groups.causes.date_columns = FindDateColumns(rows, roles);
  std::erase_if(groups.causes.date_columns, [&](const std::string& name) {
    return std::ranges::count(groups.causes.columns, name) > 0;
  });
  // Equal rows that would link whole groups, such as the user's own folds, are no mere copies.
  RowSets with_copies = sets;
  const int64_t copies = with_copies.Join(originals);
  if (!HasGrownTooLarge(with_copies, sets.largest(), rows.size())) {
    sets = std::move(with_copies);
    groups.causes.copies = copies;
  }
  if (sets.largest() > 1) groups.of_row = sets.Numbers();
  return groups;
}

}  // namespace ballast::model
