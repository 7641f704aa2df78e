#pragma once

#include <memory>
#include <string_view>

#include "core/io/text/parser.h"

namespace ballast::io {

// Returns whether text that starts so is meant as LIBSVM's "label index:value ..." lines, well
// formed or not. A name that says CSV raises the bar.
bool LooksLikeLibsvm(std::string_view start, bool named_csv);

std::unique_ptr<TextParser> MakeLibsvmParser(std::string_view head);

}  // namespace ballast::io
