#include "core/model/formats/ballast/model_file.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/model/formats/ballast/model_message.h"
#include "core/model/formats/libsvm/model_text.h"

namespace ballast::model {
namespace {

// The first byte and the line feed show a transfer that has treated the file as text.
constexpr std::string_view kMagic =
    "\x89"
    "BLSTM\r\n";
constexpr uint32_t kFormatVersion = 2;
constexpr size_t kLargestMessage = std::numeric_limits<int32_t>::max();  // Protobuf's limit.

// What follows the magic.
struct Header {
  uint32_t version = kFormatVersion;
  uint32_t checksum = 0;  // CRC-32C of the message.
  uint64_t size = 0;      // Of the message.
};
static_assert(std::endian::native == std::endian::little && sizeof(Header) == 16);

constexpr size_t kMessageOffset = kMagic.size() + sizeof(Header);

uint32_t Checksum(std::string_view message) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(message));
}

absl::Status Unusable(std::string_view fault) {
  return absl::InvalidArgumentError(
      absl::StrCat("the model file ", fault, "; copy it again, or train a new one"));
}

// Checks the file against its header, and returns its message in today's format version.
absl::StatusOr<v1::Model> ReadMessage(std::string_view bytes) {
  if (bytes.empty()) return Unusable("is empty");
  if (!bytes.starts_with(kMagic) && !kMagic.starts_with(bytes)) {
    return absl::InvalidArgumentError(
        "this is not a Ballast model file or a LIBSVM model file; give one that `ballast train` or "
        "`svm-train` wrote");
  }
  if (bytes.size() < kMessageOffset) return Unusable("is truncated within its header");
  Header header;
  std::memcpy(&header, bytes.data() + kMagic.size(), sizeof(header));
  if (header.version > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the model file has format version ", header.version,
                     ", but this Ballast reads up to ", kFormatVersion, "; use a newer Ballast"));
  }
  if (header.version == 0 || header.size > kLargestMessage) return Unusable("has a damaged header");
  const std::string_view message = bytes.substr(kMessageOffset);
  if (message.size() != header.size) {
    return Unusable(absl::StrCat(message.size() < header.size ? "is truncated" : "is damaged",
                                 ": it has ", bytes.size(), " bytes instead of ",
                                 kMessageOffset + header.size));
  }
  if (Checksum(message) != header.checksum) return Unusable("is damaged: its checksum is wrong");
  v1::Model parsed;
  if (!parsed.ParseFromString(message)) return Unusable("is damaged: its message cannot be parsed");
  if (header.version == 1) {
    parsed.set_likeliest_with_probabilities(true);
    parsed.set_exact_text(true);
  }
  return parsed;
}

}  // namespace

absl::StatusOr<std::string> SerializeModel(const Model& model) {
  const auto too_large = [&] {
    return absl::OutOfRangeError(
        absl::StrCat("the model's ", model.support_vectors.rows(),
                     " support vectors exceed the 2 GiB that a model file "
                     "holds; limit them with `max_vectors`, or use fewer features"));
  };
  const kernels::MatrixView vectors = model.support_vectors.view();
  const int64_t numbers_bytes = vectors.stored_values() * vectors.value_bytes() +
                                model.machine.coefficients.size() * sizeof(double);
  if (numbers_bytes > kLargestMessage) return too_large();
  const v1::Model message = ToMessage(model);
  std::string bytes = absl::StrCat(kMagic, std::string(sizeof(Header), '\0'));
  if (message.ByteSizeLong() > kLargestMessage || !message.AppendToString(&bytes)) {
    return too_large();
  }
  const std::string_view body = std::string_view(bytes).substr(kMessageOffset);
  const Header header = {.checksum = Checksum(body), .size = body.size()};
  std::memcpy(bytes.data() + kMagic.size(), &header, sizeof(header));
  return bytes;
}

absl::StatusOr<Model> ParseModel(std::string_view bytes) {
  if (LooksLikeLibsvmModel(bytes)) return ParseLibsvmModel(bytes);
  ASSIGN_OR_RETURN(const v1::Model message, ReadMessage(bytes));
  absl::StatusOr<Model> model = FromMessage(message);
  if (!model.ok()) return Unusable(absl::StrCat("is inconsistent: ", model.status().message()));
  return model;
}

}  // namespace ballast::model
