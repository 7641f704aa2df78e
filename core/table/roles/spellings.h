// This unifies labels and categories that differ only in letter case, padding or Unicode form.

#pragma once

#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/table/roles/survey.h"

namespace ballast::table {

// Gives each value of a text column its commonest spelling. A tie goes to the shortest, and then to
// the first in the order of bytes. The result is empty if each value has one spelling, or if the
// survey is not complete. Fails where the case may carry meaning, as in `a` and `A`.
// A label of blank text becomes a missing cell, as it is in delimited text.
absl::StatusOr<io::Source::Rewrite> UnifySpellings(std::string_view column,
                                                   const ColumnSurvey& survey, bool is_label);

}  // namespace ballast::table
