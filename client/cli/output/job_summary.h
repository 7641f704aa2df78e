#pragma once

#include <string>
#include <vector>

#include "ballast/v1/job.pb.h"

namespace ballast::cli {

// Returns the text that tells a person what a job did, or what state it is in. `output` is where
// its result was saved, if it was.
std::string Summarize(const v1::Job& job, const std::string& output);

// Returns a table with a line for each job.
std::string Tabulate(const std::vector<v1::Job>& jobs);

}  // namespace ballast::cli
