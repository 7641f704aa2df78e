#pragma once

#include <string>
#include <string_view>

#include "ballast/v1/job.pb.h"

namespace ballast::server {

// Logs a line for each URI in a spec that the daemon has accepted, with whether it is read or
// written. An accepted URI holds no credential.
void LogUris(std::string_view message, const std::string& job_id, const std::string& caller,
             const v1::JobSpec& spec);

}  // namespace ballast::server
