#pragma once

#include "ballast/v1/inspect.pb.h"
#include "client/cli/output/summary_page.h"

namespace ballast::cli {

// Fills the page with what `inspect` found in a model file.
void DescribeModelFile(const v1::ModelDescription& model, SummaryPage& page);

}  // namespace ballast::cli
