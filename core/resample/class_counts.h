#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/resample/options.h"
#include "core/resample/summary.h"
#include "core/table/classes.h"
#include "core/table/columns.h"

namespace ballast::resample {

// What the label column tells: the classes, and how much each is to grow.
struct Census {
  int64_t labelled_rows() const;
  int64_t held_rows() const;
  int64_t added_rows() const;
  // The rows of a block that have a label.
  absl::StatusOr<table::Block> LabelledOnly(const table::Block& block) const;

  LabelReason label_reason = LabelReason::kLast;
  // The table as the job reads it, and its columns' roles. See table::Interpretation.
  std::shared_ptr<const io::Source> source;
  std::vector<table::Role> roles;
  table::Classes classes;
  std::vector<int64_t> added;  // The new rows of each class.
  // The classes whose rows are held as parents, and from which medians and scales are taken:
  // those that grow. If none does, all for cleaning, and otherwise the smallest.
  std::vector<bool> held;
};

table::RoleOptions RoleOptionsOf(const Options& options);

// Checks the options, also against the source's columns, and scans for roles and classes.
absl::StatusOr<Census> TakeCensus(const io::Source& source, const Options& options,
                                  const Progress& progress);

}  // namespace ballast::resample
