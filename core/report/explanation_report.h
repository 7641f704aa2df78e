#pragma once

#include <string>

#include "core/explain/explain.h"
#include "core/runtime/runtime.h"

namespace ballast::report {

// Returns the page of an explanation, which was made with explain::Options::examples. `name` is
// what the user calls the table.
std::string OnExplanation(const std::string& name, const explain::Explanation& explanation,
                          Runtime& runtime);

}  // namespace ballast::report
