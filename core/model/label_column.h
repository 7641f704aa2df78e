// What a source says of its label, beyond the values.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arrow/type_fwd.h"

#include "core/io/source.h"
#include "core/table/classes.h"

namespace ballast::model {

// The column that the format or its own name marks as the label, if one is.
std::optional<int> MarkedLabel(const io::Source& source);

// The type that predictions of these classes have.
std::shared_ptr<arrow::DataType> LabelType(const io::Source& source, const table::Classes& classes);

// How the source's text spells each class. Empty if predictions of that type are spelled so anyway.
std::vector<std::string> LabelSpellings(const io::Source& source, const table::Classes& classes,
                                        const arrow::DataType& type);

}  // namespace ballast::model
