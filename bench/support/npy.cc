#include "bench/support/npy.h"

#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ballast::bench {

absl::StatusOr<NpyArray> ReadNpy(const std::string& path) {
  constexpr std::string_view kShape = "'shape': (";
  constexpr int kPreambleBytes = 10;  // Magic, version and the header's length.
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(kPreambleBytes), header);
  const bool is_float64 = absl::StrContains(header, "'<f8'");
  if (!(is_float64 || absl::StrContains(header, "'<f4'")) ||
      !absl::StrContains(header, "'fortran_order': False") || !absl::StrContains(header, kShape)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is not a .npy file of floats in C order"));
  }

  NpyArray array;
  if (is_float64) array.precision = kernels::Precision::kFloat64;
  std::istringstream shape(header.substr(header.find(kShape) + kShape.size()));
  (shape >> array.rows).ignore(1);
  if (int64_t columns = 0; shape >> columns) array.columns = columns;
  array.bytes.resize(array.rows * array.columns * array.view().value_bytes());
  if (!file.read(array.bytes.data(), array.bytes.size())) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is truncated"));
  }
  return array;
}

}  // namespace ballast::bench
