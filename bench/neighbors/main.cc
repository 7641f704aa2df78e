// Times a neighbour search, host memory to host memory, and prints the seconds as JSON.

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/flag.h"

#include "base/status_macros.h"
#include "bench/support/harness.h"
#include "bench/support/npy.h"
#include "kernels/neighbors/search.h"

ABSL_FLAG(std::string, rows, "", "A .npy matrix");
ABSL_FLAG(int, k, 5, "Neighbours for each row");
ABSL_FLAG(std::string, output, "", "Where to write the neighbours, as raw int64, for checking");

namespace ballast::bench {
namespace {

absl::Status Run() {
  ASSIGN_OR_RETURN(const NpyArray rows, ReadNpy(absl::GetFlag(FLAGS_rows)));
  kernels::NeighborTable table;
  const auto search = [&](kernels::Context& context) -> absl::Status {
    ASSIGN_OR_RETURN(table,
                     kernels::FindNeighbors(context, {rows.view()}, {.k = absl::GetFlag(FLAGS_k)}));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const double seconds, MedianSeconds(search));
  std::cout << R"({"seconds": )" << seconds << "}\n";

  const std::string output = absl::GetFlag(FLAGS_output);
  if (output.empty()) return absl::OkStatus();
  std::ofstream file(output, std::ios::binary);
  file.write(reinterpret_cast<const char*>(table.rows.data()), table.rows.size() * sizeof(int64_t));
  return file.flush() ? absl::OkStatus() : absl::InternalError("cannot write " + output);
}

}  // namespace
}  // namespace ballast::bench

int main(int argc, char** argv) { return ballast::bench::Main(argc, argv, ballast::bench::Run); }
