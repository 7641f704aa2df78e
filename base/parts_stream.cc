#include "base/parts_stream.h"

#include <bit>
#include <cstring>

#include "base/arithmetic.h"
#include "base/status_macros.h"

namespace ballast {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr char kPathRecord = 'P';
constexpr char kDataRecord = 'D';
constexpr size_t kHeaderBytes = 1 + sizeof(uint32_t);
constexpr size_t kMaxRecordBytes = kMiB;

absl::Status NotPartsError() {
  return absl::DataLossError(
      "the daemon did not send a folder of parts; upgrade it, or save the result as one file");
}

}  // namespace

absl::Status PartsEncoder::StartPart(const std::string& path) {
  return SendRecord(kPathRecord, path);
}

absl::Status PartsEncoder::Append(std::string_view bytes) {
  for (size_t sent = 0; sent < bytes.size(); sent += kMaxRecordBytes) {
    RETURN_IF_ERROR(SendRecord(kDataRecord, bytes.substr(sent, kMaxRecordBytes)));
  }
  return absl::OkStatus();
}

absl::Status PartsEncoder::SendRecord(char kind, std::string_view contents) {
  const uint32_t size = contents.size();
  char header[kHeaderBytes] = {kind};
  std::memcpy(header + 1, &size, sizeof size);
  RETURN_IF_ERROR(send_({header, kHeaderBytes}));
  return send_(contents);
}

absl::Status PartsDecoder::Append(std::string_view bytes) {
  pending_.append(bytes);
  std::string_view rest = pending_;
  while (rest.size() >= kHeaderBytes) {
    uint32_t size = 0;
    std::memcpy(&size, rest.data() + 1, sizeof size);
    if (size > kMaxRecordBytes) return NotPartsError();
    if (rest.size() < kHeaderBytes + size) break;
    const std::string_view contents = rest.substr(kHeaderBytes, size);
    if (rest.front() == kPathRecord && IsPartPath(contents)) {
      RETURN_IF_ERROR(parts_.StartPart(std::string(contents)));
      has_part_ = true;
    } else if (rest.front() == kDataRecord && has_part_) {
      RETURN_IF_ERROR(parts_.Append(contents));
    } else {
      return NotPartsError();
    }
    rest.remove_prefix(kHeaderBytes + size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return absl::OkStatus();
}

absl::Status PartsDecoder::Finish() {
  return has_part_ && pending_.empty() ? parts_.Commit() : NotPartsError();
}

}  // namespace ballast
