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

  // As the user wrote them: a path, a URI or "-".
  std::string input;
  std::string model;
  std::string output;
  std::string report;  // A path, or empty.

  v1::Format output_format = v1::FORMAT_UNSPECIFIED;
  v1::Compression compression = v1::COMPRESSION_UNSPECIFIED;
  bool spreadsheet_safe = false;

  // The job, less where its files are.
  v1::JobSpec spec;
};

// --server, how to reach it, and --json.
void AddServerFlags(const Command& command, Arguments& arguments);
// Those, and how a job is to run.
void AddJobFlags(const Command& command, Arguments& arguments);
// IN, and how to read it.
void AddInputFlags(const Command& command, Arguments& arguments);
// -o for rows, and how to write them.
void AddOutputFlags(const Command& command, Arguments& arguments);
void AddReportFlag(const Command& command, Arguments& arguments);

void AddLabelFlag(const Command& command, const Setter<const std::string&>& set);
void AddCategoricalFlag(const Command& command, const Setter<const std::string&>& add);
void AddNumericFlag(const Command& command, const Setter<const std::string&>& add);
void AddPositiveFlag(const Command& command, const Setter<const std::string&>& set);
void AddMethodFlag(const Command& command, const Flag& flag,
                   const Setter<v1::OversampleOptions::Method>& set);
void AddScaleFlag(const Command& command, const std::string& help, const Setter<v1::Scaling>& set);

}  // namespace ballast::cli
