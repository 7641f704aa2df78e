// What the command line says, and the flags that several commands share.

#pragma once

#include <string>

#include "ballast/v1/job.pb.h"
#include "client/cli/flags/command_line.h"
#include "client/cpp/options.h"

namespace ballast::cli {

struct Arguments {
  std::string server;  // Empty for a private daemon.
  client::Options connection = client::Options::FromEnvironment();
  bool json = false;
  bool detach = false;
  std::string job_id;

  // Each is a path, a URI or "-", as the user wrote it.
  std::string input;
  std::string model;
  std::string output;
  std::string report;  // A path, or empty.

  v1::Output output_options;  // How to write the output. Its URI is not set.

  // The job, without the locations of its files.
  v1::JobSpec spec;
};

// Adds --server, the flags that say how to reach it, and --json.
void AddServerFlags(const Command& command, Arguments& arguments);
// Adds those, and the flags that say how a job is to run.
void AddJobFlags(const Command& command, Arguments& arguments);
// Adds the argument IN, and the flags that say how to read it.
void AddInputFlags(const Command& command, Arguments& arguments);
// Adds -o for rows, and the flags that say how to write them.
void AddOutputFlags(const Command& command, Arguments& arguments);
// Adds -o alone. `what` says what is saved, and `value` is the name of the file in the help.
void AddOutputPathFlag(const Command& command, const std::string& what, const std::string& value,
                       Arguments& arguments);
void AddReportFlag(const Command& command, Arguments& arguments);

}  // namespace ballast::cli
