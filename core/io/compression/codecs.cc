#include "core/io/compression/codecs.h"

#include <lzma.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/compressed.h"
#include "arrow/util/compression.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/files/byte_stream.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

using namespace std::string_view_literals;

// As Arrow reads for the other codecs.
constexpr int64_t kXzReadBytes = 64 * kKiB;
constexpr int64_t kProbedBytes = 128 * kKiB;
// Frames are a few MiB, where the slower presets gain little.
constexpr uint32_t kXzPreset = 2;
constexpr int kGzipLevel = 4;
// A cancelled job stops compressing after at most this much.
constexpr int64_t kCompressedAtOnce = 256 * kKiB;
// More than any codec adds to bytes that it cannot shrink.
int64_t FrameBound(int64_t bytes) { return bytes + bytes / 16 + 4 * kKiB; }

absl::Status Damaged(std::string_view codec, std::string_view how) {
  return absl::InvalidArgumentError(
      absl::StrCat("the ", codec, " data is ", how, "; fetch or compress the file again"));
}

class XzStream final : public ByteStream {
 public:
  explicit XzStream(std::shared_ptr<arrow::io::InputStream> frames)
      : frames_(std::move(frames)),
        state_(lzma_stream_decoder(&stream_, kMaxBlockBytes, LZMA_CONCATENATED)) {}
  ~XzStream() override { lzma_end(&stream_); }

 private:
  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    stream_.next_out = out.data();
    stream_.avail_out = out.size();
    while (state_ == LZMA_OK && stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        ASSIGN_OR_RETURN(input_, FromArrow(frames_->Read(kXzReadBytes)));
        stream_.next_in = input_->data();
        stream_.avail_in = input_->size();
      }
      state_ = lzma_code(&stream_, input_->size() == 0 ? LZMA_FINISH : LZMA_RUN);
    }
    if (state_ == LZMA_OK || state_ == LZMA_STREAM_END) return out.size() - stream_.avail_out;
    if (state_ == LZMA_MEM_ERROR || state_ == LZMA_MEMLIMIT_ERROR) {
      return absl::ResourceExhaustedError("the xz data needs too much memory to decompress");
    }
    return Damaged("xz", state_ == LZMA_BUF_ERROR ? "truncated" : "damaged");
  }

  std::shared_ptr<arrow::io::InputStream> frames_;
  std::shared_ptr<arrow::Buffer> input_;
  lzma_stream stream_ = LZMA_STREAM_INIT;
  lzma_ret state_;
};

// Arrow's stream, with the codec that it borrows and with errors in the user's terms.
class CodecStream final : public ByteStream {
 public:
  CodecStream(std::unique_ptr<arrow::util::Codec> codec,
              std::shared_ptr<arrow::io::InputStream> contents)
      : codec_(std::move(codec)), contents_(std::move(contents)) {}

 private:
  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    absl::StatusOr<int64_t> read = FromArrow(contents_->Read(out.size(), out.data()));
    if (!absl::IsInvalidArgument(read.status())) return read;
    return Damaged(codec_->name(),
                   absl::StrCat("truncated or damaged (", read.status().message(), ")"));
  }

  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::InputStream> contents_;
};

// Fails once `contents` has given too much for what it has read of `frames`.
class BoundedStream final : public ByteStream {
 public:
  BoundedStream(std::shared_ptr<arrow::io::InputStream> frames,
                std::shared_ptr<arrow::io::InputStream> contents)
      : frames_(std::move(frames)), contents_(std::move(contents)) {}

 private:
  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    ASSIGN_OR_RETURN(const int64_t read,
                     FromArrow(contents_->Read(std::min<int64_t>(out.size(), kMiB), out.data())));
    ASSIGN_OR_RETURN(const int64_t packed, FromArrow(frames_->Tell()));
    given_ += read;
    if (given_ <= StreamLimit(packed)) return read;
    return ExpansionError();
  }

  std::shared_ptr<arrow::io::InputStream> frames_;
  std::shared_ptr<arrow::io::InputStream> contents_;
  int64_t given_ = 0;
};

absl::StatusOr<std::unique_ptr<arrow::util::Codec>> MakeCodec(Compression compression) {
  using arrow::util::Codec;
  if (compression == Compression::kGzip) {
    return FromArrow(Codec::Create(arrow::Compression::GZIP, kGzipLevel));
  }
  return FromArrow(Codec::Create(compression == Compression::kBzip2 ? arrow::Compression::BZ2
                                                                    : arrow::Compression::ZSTD));
}

// Both return the bytes of `frame` that they filled.
absl::StatusOr<int64_t> CompressXz(const arrow::Buffer& contents, std::span<uint8_t> frame) {
  lzma_stream stream = LZMA_STREAM_INIT;
  const absl::Cleanup end = [&] { lzma_end(&stream); };
  lzma_ret state = lzma_easy_encoder(&stream, kXzPreset, LZMA_CHECK_CRC64);
  stream.next_in = contents.data();
  stream.next_out = frame.data();
  stream.avail_out = frame.size();
  while (state == LZMA_OK) {
    RETURN_IF_ERROR(CheckCancelled());
    const int64_t left = contents.size() - stream.total_in;
    stream.avail_in = std::min(left, kCompressedAtOnce);
    state = lzma_code(&stream, left <= kCompressedAtOnce ? LZMA_FINISH : LZMA_RUN);
  }
  if (state == LZMA_STREAM_END) return stream.total_out;
  return absl::ResourceExhaustedError("out of memory while compressing with xz");
}

absl::StatusOr<int64_t> CompressWithArrow(Compression compression, const arrow::Buffer& contents,
                                          std::span<uint8_t> frame) {
  ASSIGN_OR_RETURN(const auto codec, MakeCodec(compression));
  ASSIGN_OR_RETURN(const auto compressor, FromArrow(codec->MakeCompressor()));
  int64_t filled = 0;
  for (int64_t taken = 0; taken < contents.size();) {
    RETURN_IF_ERROR(CheckCancelled());
    // Only bzip2 is slow enough to need pieces, and its bytes do not depend on them.
    const int64_t left = contents.size() - taken;
    const int64_t piece =
        compression == Compression::kBzip2 ? std::min(left, kCompressedAtOnce) : left;
    ASSIGN_OR_RETURN(const auto step,
                     FromArrow(compressor->Compress(piece, contents.data() + taken,
                                                    frame.size() - filled, &frame[filled])));
    taken += step.bytes_read;
    filled += step.bytes_written;
  }
  ASSIGN_OR_RETURN(const auto end,
                   FromArrow(compressor->End(frame.size() - filled, &frame[filled])));
  if (end.should_retry) return absl::InternalError("a compressed frame outgrew its bound");
  return filled + end.bytes_written;
}

}  // namespace

absl::Status ExpansionError() {
  return absl::OutOfRangeError(
      absl::StrCat("it unpacks to more than the limit of ", kMaxExpansion,
                   " times its size; if it is a real table, decompress it first"));
}

Compression CompressionOfContent(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Compression::kGzip;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Compression::kZstd;
  if (start.starts_with("\xfd\x37\x7a\x58\x5a\0"sv)) return Compression::kXz;
  // Text may start with these three letters, so look for a block, or the end, after the level.
  if (start.starts_with("BZh") && start.size() > 4) {
    start.remove_prefix(4);
    if (start.starts_with("1AY&SY") || start.starts_with("\x17rE8P")) return Compression::kBzip2;
  }
  return Compression::kNone;
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Decompress(
    Compression compression, std::shared_ptr<arrow::io::InputStream> frames) {
  if (compression == Compression::kNone) return frames;
  if (compression == Compression::kXz) {
    return std::make_shared<BoundedStream>(frames, std::make_shared<XzStream>(frames));
  }
  ASSIGN_OR_RETURN(auto codec, MakeCodec(compression));
  ASSIGN_OR_RETURN(auto contents,
                   FromArrow(arrow::io::CompressedInputStream::Make(codec.get(), frames)));
  return std::make_shared<BoundedStream>(
      frames, std::make_shared<CodecStream>(std::move(codec), std::move(contents)));
}

absl::Status CheckExpansion(Compression compression,
                            const std::shared_ptr<arrow::io::InputStream>& frames) {
  ASSIGN_OR_RETURN(const auto contents, Decompress(compression, frames));
  while (frames->Tell().ValueOr(0) <= kProbedBytes) {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(contents->Read(kProbedBytes)));
    if (piece->size() == 0) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<arrow::Buffer>> Compress(Compression compression,
                                                        const arrow::Buffer& contents) {
  ASSIGN_OR_RETURN(auto frame,
                   FromArrow(arrow::AllocateResizableBuffer(FrameBound(contents.size()))));
  const std::span<uint8_t> room(frame->mutable_data(), frame->size());
  ASSIGN_OR_RETURN(const int64_t filled, compression == Compression::kXz
                                             ? CompressXz(contents, room)
                                             : CompressWithArrow(compression, contents, room));
  RETURN_IF_ERROR(FromArrow(frame->Resize(filled)));
  return frame;
}

}  // namespace ballast::io
