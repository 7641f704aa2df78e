#include "core/io/delta/deletion_vector.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/bit_util.h"
#include "roaring/roaring64.h"
#include "zlib.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/log_paths.h"

namespace ballast::io::delta {
namespace {

constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kZ85Group = 5;  // These many digits stand for one word.
constexpr size_t kUint32Bytes = 4;
constexpr size_t kUuidDigits = 20;
constexpr std::string_view kFileVersion = "\x01";
// 1681511377 in little-endian order. It precedes a 64-bit Roaring bitmap in the portable format.
constexpr std::string_view kPortableMagic = "\xd1\xd3\x39\x64";

absl::Status DamagedVector(std::string_view reason) {
  return absl::InvalidArgumentError(absl::StrCat("the deletion vector is damaged (", reason, ")"));
}

std::string BigEndian(uint32_t word) {
  std::string bytes(kUint32Bytes, '\0');
  for (char& byte : std::views::reverse(bytes)) byte = std::exchange(word, word >> 8);
  return bytes;
}

absl::StatusOr<std::string> DecodeZ85(std::string_view text) {
  if (text.size() % kZ85Group != 0 || text.find_first_not_of(kZ85Digits) != std::string::npos) {
    return DamagedVector(absl::StrCat(Quoted(text), " is not Z85"));
  }
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(kZ85Group)) {
    uint32_t word = 0;
    for (const char digit : text.substr(0, kZ85Group)) {
      word = word * kZ85Digits.size() + kZ85Digits.find(digit);
    }
    bytes += BigEndian(word);
  }
  return bytes;
}

absl::StatusOr<std::string> ReadInline(const DeletionVectorDescriptor& descriptor) {
  ASSIGN_OR_RETURN(std::string bytes, DecodeZ85(descriptor.location));
  if (descriptor.bytes < 0 || descriptor.bytes > std::ssize(bytes)) {
    return DamagedVector("it is shorter than the log says");
  }
  bytes.resize(descriptor.bytes);  // The rest is padding.
  return bytes;
}

// The file starts with its version. Each vector in it lies between its size and its CRC-32.
absl::StatusOr<std::string> ReadStored(const DeletionVectorDescriptor& descriptor,
                                       const Input& input) {
  const int64_t offset = descriptor.offset.value_or(0);
  const int64_t room = input.bytes() - int64_t{2 * kUint32Bytes};
  if (offset < 0 || offset > room || descriptor.bytes < 0 || descriptor.bytes > room - offset) {
    return DamagedVector("the file is shorter than the log says");
  }
  ASSIGN_OR_RETURN(const auto file, input.OpenFile());
  if (offset > 0) {
    ASSIGN_OR_RETURN(const auto version, FromArrow(file->ReadAt(0, kFileVersion.size())));
    if (std::string_view(*version) != kFileVersion)
      return DamagedVector("the file is not of version 1");
  }
  const int64_t size = descriptor.bytes + int64_t{2 * kUint32Bytes};
  ASSIGN_OR_RETURN(const auto buffer, FromArrow(file->ReadAt(offset, size)));
  if (buffer->size() != size) return ChangedError();
  const std::string_view stored(*buffer);
  if (!stored.starts_with(BigEndian(descriptor.bytes)) ||
      !stored.ends_with(BigEndian(crc32_z(0, buffer->data() + kUint32Bytes, descriptor.bytes)))) {
    return DamagedVector("its size or its checksum is wrong");
  }
  return std::string(stored.substr(kUint32Bytes, descriptor.bytes));
}

}  // namespace

std::string DeletionVectorDescriptor::UniqueId() const {
  return absl::StrCat(storage_type, location, offset ? absl::StrCat("@", *offset) : "");
}

absl::StatusOr<std::optional<std::string>> DeletionVectorDescriptor::Path() const {
  if (storage_type == "i") return std::nullopt;
  if (storage_type == "p") return DecodePath(location);
  if (storage_type != "u") {
    return absl::InvalidArgumentError(absl::StrCat(
        "Ballast does not read deletion vectors of the storage type ", Quoted(storage_type)));
  }
  if (location.size() < kUuidDigits) return DamagedVector("its UUID is too short");
  const std::string folder = location.substr(0, location.size() - kUuidDigits);
  ASSIGN_OR_RETURN(const std::string bytes, DecodeZ85(location.substr(folder.size())));
  std::string uuid = absl::BytesToHexString(bytes);
  for (const int hyphen : {8, 13, 18, 23}) uuid.insert(hyphen, "-");
  return absl::StrCat(folder, folder.empty() ? "" : "/", "deletion_vector_", uuid, ".bin");
}

absl::StatusOr<DeletionVector> DeletionVector::Read(const DeletionVectorDescriptor& descriptor,
                                                    const Input* file, int64_t rows) {
  const absl::StatusOr<std::string> bytes =
      file != nullptr ? ReadStored(descriptor, *file) : ReadInline(descriptor);
  RETURN_IF_ERROR(file != nullptr ? file->NameInError(bytes.status()) : bytes.status());
  if (!bytes->starts_with(kPortableMagic))
    return DamagedVector("it is not a portable Roaring bitmap");
  roaring64_bitmap_t* const bitmap = roaring64_bitmap_portable_deserialize_safe(
      bytes->data() + kPortableMagic.size(), bytes->size() - kPortableMagic.size());
  if (bitmap == nullptr) return DamagedVector("its bitmap cannot be read");
  DeletionVector vector;
  vector.positions_.reset(bitmap, roaring64_bitmap_free);
  if (const char* reason = nullptr; !roaring64_bitmap_internal_validate(bitmap, &reason)) {
    return DamagedVector(reason != nullptr ? reason : "its bitmap is not valid");
  }
  vector.count_ = roaring64_bitmap_get_cardinality(bitmap);
  if (vector.count_ != descriptor.cardinality) {
    return DamagedVector(
        absl::StrCat("it has ", vector.count_, " rows, but the log says ", descriptor.cardinality));
  }
  if (vector.count_ > 0 && std::cmp_greater_equal(roaring64_bitmap_maximum(bitmap), rows)) {
    return DamagedVector(absl::StrCat("it deletes a row beyond the data file's ", rows));
  }
  return vector;
}

int64_t DeletionVector::LiveBefore(int64_t position) const {
  if (count_ == 0 || position == 0) return position;
  return position - roaring64_bitmap_rank(positions_.get(), position - 1);
}

int64_t DeletionVector::PositionOf(int64_t live_row) const {
  const auto candidates = std::views::iota(live_row, live_row + count_ + 1);
  return *std::ranges::partition_point(
      candidates, [&](int64_t position) { return LiveBefore(position + 1) <= live_row; });
}

absl::StatusOr<std::shared_ptr<arrow::Array>> DeletionVector::LiveMask(int64_t first,
                                                                       int64_t count) const {
  ASSIGN_OR_RETURN(const auto bits, FromArrow(arrow::AllocateEmptyBitmap(count)));
  arrow::bit_util::SetBitsTo(bits->mutable_data(), 0, count, true);
  if (count_ > 0) {
    const std::unique_ptr<roaring64_iterator_t, void (*)(roaring64_iterator_t*)> deleted(
        roaring64_iterator_create(positions_.get()), roaring64_iterator_free);
    for (bool has_more = roaring64_iterator_move_equalorlarger(deleted.get(), first); has_more;
         has_more = roaring64_iterator_advance(deleted.get())) {
      const int64_t row = roaring64_iterator_value(deleted.get()) - first;
      if (row >= count) break;
      arrow::bit_util::ClearBit(bits->mutable_data(), row);
    }
  }
  return std::make_shared<arrow::BooleanArray>(count, bits);
}

}  // namespace ballast::io::delta
