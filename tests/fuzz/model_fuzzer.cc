// A model or a file of ranges is refused with a reason, or else it survives being written.

#include <cstdint>
#include <cstring>
#include <string>

#include "absl/crc/crc32c.h"

#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/formats/libsvm/ranges.h"
#include "tests/fuzz/fuzzer.h"

namespace ballast::model {
namespace {

// Where docs/reference/models.md puts them.
constexpr size_t kChecksumOffset = 12;
constexpr size_t kSizeOffset = 16;
constexpr size_t kMessageOffset = 24;

// Makes the header vouch for the message, or no mutation would get past the checksum.
std::string Resealed(std::string bytes) {
  if (bytes.size() < kMessageOffset) return bytes;
  const uint64_t size = bytes.size() - kMessageOffset;
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes.substr(kMessageOffset)));
  std::memcpy(&bytes[kChecksumOffset], &checksum, sizeof(checksum));
  std::memcpy(&bytes[kSizeOffset], &size, sizeof(size));
  return bytes;
}

void CheckModel(const absl::StatusOr<Model>& model) {
  Require(IsVerdict(model.status()) || absl::IsFailedPrecondition(model.status()),
          "a refusal blames the input", model.status());
  if (!model.ok()) return;
  const absl::StatusOr<std::string> file = SerializeModel(*model);
  Require(file.ok(), "the model can be written", file.status());
  const absl::StatusOr<Model> again = ParseModel(*file);
  Require(again.ok(), "its file can be read", again.status());
  Require(SerializeModel(*again) == file, "its file loses nothing");
  if (!LibsvmLosses(*model).empty()) return;
  const absl::Status exported = ParseLibsvmModel(SerializeLibsvmModel(*model)).status();
  Require(exported.ok(), "its LIBSVM file can be read", exported);
}

void CheckRanges(const absl::StatusOr<Ranges>& ranges) {
  Require(IsVerdict(ranges.status()), "a refusal blames the input", ranges.status());
  if (!ranges.ok()) return;
  const std::string file = SerializeRanges(*ranges);
  const absl::StatusOr<Ranges> again = ParseRanges(file);
  Require(again.ok() && SerializeRanges(*again) == file, "the file loses nothing", again.status());
}

void Check(const std::string& bytes) {
  if (FuzzTarget() == "ranges") return CheckRanges(ParseRanges(bytes));
  if (FuzzTarget() == "libsvm_model") return CheckModel(ParseLibsvmModel(bytes));
  Require(FuzzTarget() == "model", "BALLAST_FUZZ_TARGET names a model's format");
  CheckModel(ParseModel(bytes));
  CheckModel(ParseModel(Resealed(bytes)));
}

}  // namespace
}  // namespace ballast::model

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ballast::model::Check(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
