#pragma once

#include <string>

#include "ballast/v1/tune.pb.h"

namespace ballast::cli {

// Returns a table of the best candidates, and of each remedy's best.
std::string Ranking(const v1::TuneSummary& summary);

}  // namespace ballast::cli
