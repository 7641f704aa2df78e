#include "core/model/formats/ballast/model_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <future>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

#include "base/checksum.h"
#include "base/status_macros.h"
#include "core/model/formats/ballast/model_message.h"
#include "core/model/formats/libsvm/model_text.h"

namespace ballast::model {
namespace {

// The first byte and the line feed show a transfer that has treated the file as text.
constexpr std::string_view kMagic =
    "\x89"
    "BLSTM\r\n";
// A model is written in the earliest version whose readers can apply it.
constexpr uint32_t kUsualVersion = 2;
constexpr uint32_t kFormatVersion = 3;
constexpr size_t kLargestMessage = std::numeric_limits<int32_t>::max();  // Protobuf's limit.
constexpr int64_t kLongestArray = std::numeric_limits<int32_t>::max();   // In version 2.
constexpr int kPartsAtOnce = 4;

// What precedes each message. The first follows the magic.
struct Header {
  uint32_t version = 0;
  uint32_t checksum = 0;  // CRC-32C of the message.
  uint64_t size = 0;      // Of the message.
};
static_assert(std::endian::native == std::endian::little && sizeof(Header) == 16);

uint32_t VersionFor(const Model& model) {
  const auto is_long = [](const LongArray& array) { return array.size > kLongestArray; };
  const bool is_usual = !model.multi_label() && std::ranges::none_of(LongArraysOf(model), is_long);
  return is_usual ? kUsualVersion : kFormatVersion;
}

absl::Status Unusable(std::string_view fault) {
  return absl::InvalidArgumentError(
      absl::StrCat("the model file ", fault, "; copy it again, or train a new one"));
}

// A message on its way to a file. Its memory can be used again for the next.
struct EncodedMessage {
  absl::Status Encode(uint32_t version) {
    if (message.ByteSizeLong() > kLargestMessage || !message.SerializeToString(&body)) {
      return absl::OutOfRangeError(
          "the model's names and categories exceed 2 GiB; use fewer of them");
    }
    header = {.version = version, .checksum = ExtendCrc32c(0, body), .size = body.size()};
    return absl::OkStatus();
  }

  absl::Status WriteTo(const FileSink& sink) const {
    RETURN_IF_ERROR(sink({reinterpret_cast<const char*>(&header), sizeof(header)}));
    return sink(body);
  }

  v1::Model message;
  Header header;
  std::string body;
};

absl::Status WriteMessage(v1::Model message, uint32_t version, const FileSink& sink) {
  EncodedMessage encoded = {std::move(message)};
  RETURN_IF_ERROR(encoded.Encode(version));
  return encoded.WriteTo(sink);
}

// Writes a message for each `numbers` of the array. Encoding takes longer than writing, so the next
// few are encoded meanwhile.
absl::Status WriteParts(const LongArray& array, int64_t numbers, uint32_t version,
                        const FileSink& sink) {
  std::array<EncodedMessage, kPartsAtOnce> parts;
  std::array<std::future<absl::Status>, kPartsAtOnce> encoded;  // They end before the parts do.
  const int64_t count = CeilDiv(array.size, numbers);
  const auto start = [&](int64_t part) {
    if (part >= count) return;
    encoded[part % kPartsAtOnce] = std::async([&, part] {
      EncodedMessage& own = parts[part % kPartsAtOnce];
      array.write(part * numbers, std::min((part + 1) * numbers, array.size), own.message);
      return own.Encode(version);
    });
  };
  for (int part = 0; part < kPartsAtOnce; ++part) start(part);
  for (int64_t part = 0; part < count; ++part) {
    RETURN_IF_ERROR(encoded[part % kPartsAtOnce].get());
    RETURN_IF_ERROR(parts[part % kPartsAtOnce].WriteTo(sink));
    start(part + kPartsAtOnce);
  }
  return absl::OkStatus();
}

// Checks the message at `offset` against its header, and moves `offset` beyond it. It returns the
// message in today's format version. `version` is that of the earlier headers, or 0, and is set.
absl::StatusOr<v1::Model> ReadMessage(std::string_view file, size_t& offset, uint32_t& version) {
  if (file.size() < offset + sizeof(Header)) return Unusable("is truncated within a header");
  Header header;
  std::memcpy(&header, &file[offset], sizeof(header));
  if (header.version > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the model file has format version ", header.version,
                     ", but this Ballast reads up to ", kFormatVersion, "; use a newer Ballast"));
  }
  if (version == 0) version = header.version;
  if (version == 0 || version != header.version || header.size > kLargestMessage) {
    return Unusable("has a damaged header");
  }
  const std::string_view message = file.substr(offset + sizeof(Header), header.size);
  offset += sizeof(Header) + header.size;
  if (offset > file.size()) {
    return Unusable(
        absl::StrCat("is truncated: it has ", file.size(), " bytes instead of at least ", offset));
  }
  if (ExtendCrc32c(0, message) != header.checksum)
    return Unusable("is damaged: its checksum is wrong");
  v1::Model parsed;
  if (!parsed.ParseFromString(message)) return Unusable("is damaged: its message cannot be parsed");
  if (header.version == 1) {
    parsed.set_likeliest_with_probabilities(true);
    parsed.set_exact_text(true);
  }
  return parsed;
}

// Returns the file's first message, and puts the long arrays of all its messages in `arrays`.
absl::StatusOr<v1::Model> ReadMessages(std::string_view file, StoredArrays& arrays,
                                       uint32_t& version) {
  if (file.empty()) return Unusable("is empty");
  if (!file.starts_with(kMagic) && !kMagic.starts_with(file)) {
    return absl::InvalidArgumentError(
        "this is not a Ballast model file or a LIBSVM model file; give one that `ballast train` or "
        "`svm-train` wrote");
  }
  size_t offset = kMagic.size();
  ASSIGN_OR_RETURN(v1::Model whole, ReadMessage(file, offset, version));
  arrays.Append(whole);
  for (int read = 0; read < whole.further_parts(); ++read) {
    ASSIGN_OR_RETURN(const v1::Model part, ReadMessage(file, offset, version));
    arrays.Append(part);
  }
  if (offset < file.size()) {
    return Unusable(absl::StrCat("is damaged: it has ", file.size(), " bytes instead of ", offset));
  }
  return whole;
}

}  // namespace

absl::Status WriteModel(const Model& model, const FileSink& sink, int64_t part_bytes) {
  const std::vector<LongArray> arrays = LongArraysOf(model);
  const uint32_t version = VersionFor(model);
  const auto numbers_per_part = [&](const LongArray& array) {
    return CeilDiv(part_bytes, array.bytes_per_number);
  };
  int64_t array_bytes = 0;
  int64_t parts = 0;
  for (const LongArray& array : arrays) {
    array_bytes += array.size * array.bytes_per_number;
    parts += CeilDiv(array.size, numbers_per_part(array));
  }
  RETURN_IF_ERROR(sink(kMagic));
  if (array_bytes <= part_bytes) return WriteMessage(ToMessage(model), version, sink);
  v1::Model first = WithoutLongArrays(model);
  first.set_further_parts(parts);
  RETURN_IF_ERROR(WriteMessage(std::move(first), version, sink));
  for (const LongArray& array : arrays) {
    RETURN_IF_ERROR(WriteParts(array, numbers_per_part(array), version, sink));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> SerializeModel(const Model& model, int64_t part_bytes) {
  std::string file;
  const auto append = [&](std::string_view piece) {
    file.append(piece);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(WriteModel(model, append, part_bytes));
  return file;
}

std::optional<int> RecognizeModel(std::string_view start) {
  if (start.starts_with(kMagic)) {
    uint32_t version = 0;
    start.copy(reinterpret_cast<char*>(&version), sizeof(version), kMagic.size());
    return version;
  }
  const std::vector<std::string_view> words =
      absl::StrSplit(start, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  const bool has_type = words.size() > 1 && std::ranges::count(kLibsvmTypes, words[1]) > 0;
  return has_type && LooksLikeLibsvmModel(words[0]) ? std::optional(0) : std::nullopt;
}

absl::StatusOr<Model> ParseModel(std::string_view bytes) {
  if (LooksLikeLibsvmModel(bytes)) return ParseLibsvmModel(bytes);
  StoredArrays arrays;
  uint32_t version = 0;
  ASSIGN_OR_RETURN(const v1::Model message, ReadMessages(bytes, arrays, version));
  absl::StatusOr<Model> model = FromMessage(message, std::move(arrays));
  if (!model.ok()) return Unusable(absl::StrCat("is inconsistent: ", model.status().message()));
  // No checksum covers the version.
  if (std::max(version, kUsualVersion) != VersionFor(*model))
    return Unusable("has a damaged header");
  return model;
}

}  // namespace ballast::model
