#include "server/tasks/compressed_files.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/compression/codecs.h"

namespace ballast::server {
namespace {

constexpr size_t kFrameBytes = 4 * kMiB;

absl::StatusOr<std::string> DecompressAll(io::Compression compression, std::string packed,
                                          int64_t limit) {
  const auto frames =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(packed)));
  ASSIGN_OR_RETURN(const auto contents, io::Decompress(compression, frames));
  std::string bytes;
  while (std::ssize(bytes) <= limit) {
    ASSIGN_OR_RETURN(const auto piece, io::FromArrow(contents->Read(kMiB)));
    if (piece->size() == 0) return bytes;
    bytes.append(std::string_view(*piece));
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("it decompresses to more than the ", limit, " bytes that a job may hold of it"));
}

}  // namespace

absl::Status CompressPiece(std::string_view piece, const io::SinkOptions& options,
                           const std::function<absl::Status(std::string_view)>& consume) {
  const io::Compression compression =
      options.compression.value_or(io::CompressionOfName(options.name));
  for (size_t first = 0; first < piece.size(); first += kFrameBytes) {
    RETURN_IF_ERROR(CheckCancelled());
    const std::string_view bytes = piece.substr(first, kFrameBytes);
    if (compression == io::Compression::kNone) {
      RETURN_IF_ERROR(consume(bytes));
      continue;
    }
    ASSIGN_OR_RETURN(const auto frame, io::Compress(compression, arrow::Buffer(bytes)));
    RETURN_IF_ERROR(consume(std::string_view(*frame)));
  }
  return absl::OkStatus();
}

absl::Status ReadCompressed(const StoredFile& file, const io::SinkOptions& options,
                            const std::function<absl::Status(std::string_view)>& consume) {
  return ReadPieces(file.path(),
                    [&](std::string_view piece) { return CompressPiece(piece, options, consume); });
}

absl::StatusOr<std::string> ReadDecompressed(const InputFiles& files, int64_t limit) {
  ASSIGN_OR_RETURN(std::string bytes, files.ReadAll(limit));
  const io::Compression compression = io::CompressionOfContent(bytes);
  if (compression == io::Compression::kNone) return bytes;
  absl::StatusOr<std::string> unpacked = DecompressAll(compression, std::move(bytes), limit);
  RETURN_IF_ERROR(io::Within(files.name(), unpacked.status()));
  return unpacked;
}

}  // namespace ballast::server
