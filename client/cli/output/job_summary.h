#pragma once

#include <string>
#include <vector>

#include "ballast/v1/job.pb.h"

namespace ballast::cli {

// What a job did, or how it stands, for people. `output` is where its result was saved, if it was.
std::string Summarize(const v1::Job& job, const std::string& output);

// A line for each job.
std::string Tabulate(const std::vector<v1::Job>& jobs);

}  // namespace ballast::cli
