// This is the first step of oversampling. It reads the label column, and decides how much each
// class grows.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/resample/options.h"
#include "core/resample/summary.h"
#include "core/table/classes.h"
#include "core/table/columns.h"
#include "core/table/label_sets.h"

namespace ballast::resample {

// The rows that an output leaves out.
struct Removals {
  // These are in ascending order. New rows are numbered after the source's.
  std::vector<int64_t> rows;
  std::vector<int64_t> by_class;
};

// Returns, for each class, the ascending positions of its rows in a block. A row may be in several.
using MemberFinder =
    std::function<absl::StatusOr<std::vector<std::vector<int32_t>>>(const table::Block&)>;

// The classes of a table, and the number of new rows that each is to get.
struct ClassCounts {
  int64_t labelled_rows() const;
  int64_t held_rows() const;
  int64_t added_rows() const;
  // Returns the rows of the block that have a label.
  absl::StatusOr<table::Block> LabelledOnly(const table::Block& block) const;

  // Sets `held` from `added`. Fails as CheckHeldRows does.
  absl::Status ChooseHeld(const Options& options);

  LabelReason label_reason = LabelReason::kLast;
  // The table as the job reads it, and its columns' roles. See table::Interpretation.
  std::shared_ptr<const io::Source> source;
  std::vector<table::Role> roles;
  table::Classes classes;
  std::vector<int64_t> added;  // The new rows of each class.
  // This marks the classes whose rows are held as parents, and from which medians and scales are
  // taken. They are the classes that grow. If none grows, they are all classes for a job that
  // cleans, and otherwise the smallest.
  std::vector<bool> held;

  // The rest is for labels that are not classes, where `classes.names` are not the label's values.
  MemberFinder find_members;
  // These have the lowest and the highest label of each class, for LabelKind::kNumber.
  std::vector<std::pair<double, double>> ranges;
  Removals dropped;                                    // The real rows that the user asked to drop.
  std::shared_ptr<const table::LabelSets> label_sets;  // For LabelKind::kSet.
};

// Returns what messages call a class of the job: "class", "range" or "label".
std::string_view ClassNoun(const Options& options);

table::RoleOptions RoleOptionsOf(const Options& options);

// Returns InvalidArgument if there are too few classes. One is enough where its size is stated.
absl::Status CheckClassCount(const table::Classes& classes, const arrow::Schema& schema,
                             const Options& options);

// Returns the new rows that bring the named classes to their sizes.
absl::StatusOr<std::vector<int64_t>> AddedByCounts(const table::Classes& classes,
                                                   const std::vector<TargetSize>& counts);

// Returns that fraction of `largest`, to the nearest row, unless it is above kMaxClassRows.
absl::StatusOr<int64_t> SizeByRatio(double ratio, int64_t largest);

// Returns the new rows of each class, by the ratio or the counts. There must be a class. Unless
// `exact_text` is set, it refuses to grow a label that looks like an identifier.
absl::StatusOr<std::vector<int64_t>> RowsToAdd(const table::Classes& classes,
                                               const arrow::Schema& schema, const Options& options,
                                               bool exact_text);

// Returns why the job takes that column for its label.
LabelReason ReasonFor(const io::Source& source, const Options& options, int label);

// Returns an error if the options ask for lineage or row numbers that the table cannot have, or if
// it has no rows.
absl::Status CheckTable(const io::Source& source, const Options& options);

// Returns InvalidArgument if the classes that are held have more rows than a job can number.
absl::Status CheckHeldRows(const ClassCounts& class_counts);

// Scans the source for the roles and the classes, and leaves `added` and `held` empty.
absl::StatusOr<ClassCounts> ReadClasses(const io::Source& source, const Options& options,
                                        const Progress& progress);

// Checks the options, also against the source's columns, and then scans the source for the roles
// and the classes. Options that do not fit the table are InvalidArgument or NotFound.
absl::StatusOr<ClassCounts> ReadClassCounts(const io::Source& source, const Options& options,
                                            const Progress& progress);

}  // namespace ballast::resample
