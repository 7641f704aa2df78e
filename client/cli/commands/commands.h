// Each command declares its flags, which parse into `arguments`, and its action.

#pragma once

#include "client/cli/flags/arguments.h"
#include "client/cli/flags/command_line.h"

namespace ballast::cli {

void AddOversampleCommand(const Command& parent, Arguments& arguments);
void AddUndersampleCommand(const Command& parent, Arguments& arguments);
void AddTrainCommand(const Command& parent, Arguments& arguments);
void AddPredictCommand(const Command& parent, Arguments& arguments);
void AddEvaluateCommand(const Command& parent, Arguments& arguments);
void AddExplainCommand(const Command& parent, Arguments& arguments);
void AddTuneCommand(const Command& parent, Arguments& arguments);
void AddExportCommand(const Command& parent, Arguments& arguments);
void AddInspectCommand(const Command& parent, Arguments& arguments);
void AddDevicesCommand(const Command& parent, Arguments& arguments);
void AddJobsCommand(const Command& parent, Arguments& arguments);

}  // namespace ballast::cli
