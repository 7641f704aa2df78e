#pragma once

#include "google/protobuf/message.h"

#include "client/cli/flags/command_line.h"

namespace ballast::cli {

// Adds a flag, with its help, for each option that OptionFieldsOf finds in the message. Parsing a
// flag sets its field in `options`, which must outlive the parsing.
void AddOptionFlags(const Command& command, google::protobuf::Message& options);

}  // namespace ballast::cli
