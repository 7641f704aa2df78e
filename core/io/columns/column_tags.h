// What a column holds, where its type does not tell. A tag is kept in the field's metadata, so it
// passes to Parquet and Arrow outputs.

#pragma once

#include <memory>

#include "arrow/type_fwd.h"

namespace ballast::io {

enum class ColumnTag {
  kDates,          // Text whose cells are all dates or times of day, or pandas' periods.
  kCategories,     // Numbers that were a dictionary, a pandas Categorical or the key of folders.
  kRowIndex,       // A level of the index that pandas stored beside a frame's columns.
  kDecimalCommas,  // Text whose cells are numbers with a decimal comma.
  kLabelSets,      // Text whose cells each list a row's labels, as in `1,3`.
};

// Replaces any other tag.
std::shared_ptr<arrow::Field> WithTag(const arrow::Field& field, ColumnTag tag);

bool HasTag(const arrow::Field& field, ColumnTag tag);

// Marks a column that some parts of its table lack. It may have a tag as well.
std::shared_ptr<arrow::Field> AsPartial(const arrow::Field& field);
bool IsPartial(const arrow::Field& field);

}  // namespace ballast::io
