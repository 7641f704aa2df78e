#pragma once

#include <string_view>

#include "absl/status/status.h"

#include "base/thread_pool.h"
#include "core/report/html.h"
#include "core/report/sample.h"

namespace ballast::report {

// What a report calls the two sides of a sample, in lower case.
struct SideNames {
  std::string_view real;
  std::string_view made;
};

// Adds a projection of the two sides, and each feature's drift. Both sides must have rows.
absl::Status AddSample(const RowSample& sample, SideNames names, std::string_view heading,
                       ThreadPool& pool, Page& page);

}  // namespace ballast::report
