// These functions tell what a source says of its label, beyond the values.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arrow/type_fwd.h"

#include "core/io/source.h"
#include "core/table/classes.h"

namespace ballast::model {

// Returns the column that the format or its own name marks as the label, if there is one.
std::optional<int> MarkedLabel(const io::Source& source);

// Returns the type that predictions of these classes have.
std::shared_ptr<arrow::DataType> LabelType(const io::Source& source, const table::Classes& classes);

// Returns how the source's text spells each class. The result is empty if predictions of that type
// are spelled in that way anyway.
std::vector<std::string> LabelSpellings(const io::Source& source, const table::Classes& classes,
                                        const arrow::DataType& type);

}  // namespace ballast::model
