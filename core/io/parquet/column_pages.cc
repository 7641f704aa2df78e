#include "core/io/parquet/column_pages.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "parquet/column_page.h"

#include "base/cancellation.h"
#include "core/io/arrow_pointers.h"
#include "core/io/parquet/decoding.h"

namespace ballast::io {
namespace {

// A file from an offset on. Arrow's own streams read the bytes that they are told to skip.
class SeekingStream final : public arrow::io::InputStream {
 public:
  SeekingStream(arrow::io::RandomAccessFile& file, int64_t size, int64_t offset)
      : file_(file), size_(size), offset_(offset) {}

  // The library peeks only at headers.
  int64_t last_header() const { return last_header_; }
  // Advance cannot be overridden, and works by a read whose result it drops.
  void SkipNextRead() { is_skipping_ = true; }

  arrow::Result<std::string_view> Peek(int64_t count) override {
    ARROW_RETURN_NOT_OK(ToArrow(CheckCancelled()));
    last_header_ = offset_;
    ARROW_ASSIGN_OR_RAISE(peeked_, Read(count));
    offset_ = last_header_;
    return std::string_view(*peeked_);
  }

  arrow::Result<int64_t> Read(int64_t count, void* out) override {
    ARROW_ASSIGN_OR_RAISE(count, file_.ReadAt(offset_, Available(count), out));
    offset_ += count;
    return count;
  }

  arrow::Result<BufferPointer> Read(int64_t count) override {
    if (std::exchange(is_skipping_, false)) {
      offset_ += Available(count);
      return std::make_shared<arrow::Buffer>(nullptr, 0);
    }
    ARROW_ASSIGN_OR_RAISE(const BufferPointer buffer,
                          arrow::AllocateBuffer(Available(count), DecodeBudget::pool()));
    ARROW_ASSIGN_OR_RAISE(count, Read(count, buffer->mutable_data()));
    return arrow::SliceBuffer(buffer, 0, count);
  }

  arrow::Result<int64_t> Tell() const override { return offset_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t Available(int64_t count) const { return std::min(count, size_ - offset_); }

  arrow::io::RandomAccessFile& file_;
  const int64_t size_;
  int64_t offset_;
  int64_t last_header_ = 0;
  bool is_skipping_ = false;
  BufferPointer peeked_;
};

// The first page of one reader. If that page needs a dictionary, the other reader's first page
// goes before it.
class SinglePage final : public parquet::PageReader {
 public:
  SinglePage(std::unique_ptr<PageReader> data, std::unique_ptr<PageReader> dictionary)
      : data_(std::move(data)), dictionary_(std::move(dictionary)) {
    const auto page = std::dynamic_pointer_cast<parquet::DataPage>(data_->NextPage());
    if (!page) throw parquet::ParquetException("a page is missing");
    next_ = page;
    if (page->encoding() == parquet::Encoding::RLE_DICTIONARY ||
        page->encoding() == parquet::Encoding::PLAIN_DICTIONARY) {
      after_next_ = std::exchange(next_, dictionary_->NextPage());
    }
  }

  std::shared_ptr<parquet::Page> NextPage() override {
    return std::exchange(next_, std::exchange(after_next_, nullptr));
  }
  void set_max_page_header_size(uint32_t /*size*/) override {}

 private:
  // A page may depend on its reader's memory.
  const std::unique_ptr<PageReader> data_;
  const std::unique_ptr<PageReader> dictionary_;
  std::shared_ptr<parquet::Page> next_;
  std::shared_ptr<parquet::Page> after_next_;
};

}  // namespace

ColumnPages::ColumnPages(const Input& input, std::shared_ptr<arrow::io::RandomAccessFile> bytes,
                         const parquet::FileMetaData& footer, int group, int leaf)
    : bytes_(std::move(bytes)),
      file_size_(input.bytes()),
      properties_(ReadingProperties(input)),
      column_(*footer.schema()->Column(leaf)),
      always_compressed_(footer.writer_version().VersionLt(
          parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())) {
  const auto chunk = footer.RowGroup(group)->ColumnChunk(leaf);
  codec_ = chunk->compression();
  start_ = chunk->data_page_offset();
  if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
    start_ = std::min(start_, chunk->dictionary_page_offset());
  }
  if (start_ < 0 || start_ > file_size_) {
    throw parquet::ParquetException("a column begins outside the file");
  }
  const auto stream = std::make_shared<SeekingStream>(*bytes_, file_size_, start_);
  const auto reader = ReadFrom(stream, chunk->num_values());
  reader->set_data_page_filter([&](const parquet::DataPageStats& page) {
    if (page.num_values > 0) pages_.push_back({stream->last_header(), page.num_values});
    stream->SkipNextRead();
    return true;
  });
  while (reader->NextPage()) {
  }
}

bool ColumnPages::HasLargeDictionary() const {
  constexpr int64_t kMostPagesPerDictionary = 4;
  if (size() < 2) return false;
  const int64_t page_bytes = (pages_.back().offset - pages_[0].offset) / (size() - 1);
  return pages_[0].offset - start_ > kMostPagesPerDictionary * page_bytes;
}

std::shared_ptr<parquet::ColumnReader> ColumnPages::Open(int64_t page) const {
  const auto read_from = [&](int64_t offset) {
    return ReadFrom(std::make_shared<SeekingStream>(*bytes_, file_size_, offset), levels(page));
  };
  return parquet::ColumnReader::Make(
      &column_, std::make_unique<SinglePage>(read_from(pages_[page].offset), read_from(start_)),
      DecodeBudget::pool());
}

std::unique_ptr<parquet::PageReader> ColumnPages::ReadFrom(
    std::shared_ptr<arrow::io::InputStream> stream, int64_t levels) const {
  return parquet::PageReader::Open(std::move(stream), levels, codec_, properties_,
                                   always_compressed_);
}

}  // namespace ballast::io
