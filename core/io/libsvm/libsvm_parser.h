#pragma once

#include <memory>
#include <string_view>

#include "core/io/text/parser.h"

namespace ballast::io {

// Returns whether text that starts so is meant as LIBSVM's "label index:value ..." lines, well
// formed or not. A name that says CSV raises the bar.
bool LooksLikeLibsvm(std::string_view start, bool named_csv);

// Returns whether the text is one or more finite numbers with commas between them.
bool IsLabelList(std::string_view text);

// If some line starts with several labels, as in "1,3 1:0.5", the label column is text with the tag
// kLabelSets, and a line may also have no label. With `multi_label`, that is so in any case.
std::unique_ptr<TextParser> MakeLibsvmParser(std::string_view head, bool multi_label);

}  // namespace ballast::io
