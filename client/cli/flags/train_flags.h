// The flags that train and tune share. Each writes to `options`, which must outlive the parsing.

#pragma once

#include <string_view>

#include "absl/status/status.h"

#include "ballast/v1/svm.pb.h"
#include "client/cli/flags/command_line.h"

namespace ballast::cli {

void AddMachineFlags(const Command& command, v1::TrainOptions& options);
// How many rows oversampling makes, and from which neighbours.
void AddGrowthFlags(const Command& command, v1::TrainOptions& options);
// What keeps rows from giving each other away across folds.
void AddGroupFlags(const Command& command, v1::TrainOptions& options);
void AddSolverFlags(const Command& command, v1::TrainOptions& options);
void AddColumnFlags(const Command& command, v1::TrainOptions& options);

void AddAllowSyntheticFlag(const Command& command, const Setter<bool>& set);

// The daemon ignores them, which someone who has forgotten --type would not notice.
void WarnOfIdleFlags(const v1::TrainOptions& options);

// InvalidArgument for a name that promises a format which only `export` writes.
absl::Status CheckModelName(std::string_view name);

}  // namespace ballast::cli
