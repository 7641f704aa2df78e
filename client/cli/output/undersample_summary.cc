#include "client/cli/output/undersample_summary.h"

namespace ballast::cli {

void DescribeUndersample(const v1::Job&, SummaryPage&) {}

}  // namespace ballast::cli
