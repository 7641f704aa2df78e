// svm-train, svm-predict and svm-scale, which take LIBSVM's command lines. docs/reference/libsvm.md
// is their manual.

#pragma once

#include <optional>

#include "absl/status/status.h"

#include "client/cli/flags/command_line.h"

namespace ballast::cli {

// Runs the tool that the program's own name, or else its first argument, names. Returns nothing if
// neither names one.
std::optional<absl::Status> RunLibsvmTool(int argc, const char* const* argv);

// Lists the tools in the help.
void ListLibsvmTools(const Command& parent);

}  // namespace ballast::cli
