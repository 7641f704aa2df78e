#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "arrow/io/type_fwd.h"
#include "parquet/column_reader.h"
#include "parquet/metadata.h"

#include "core/io/files/input.h"

namespace ballast::io {

// The data pages of one leaf in one row group, which the Parquet library only reads in order. Its
// functions throw as the library does, so call them within Decoding. Thread-safe.
class ColumnPages {
 public:
  // Reads every page's header, each with a read of its own.
  ColumnPages(const Input& input, std::shared_ptr<arrow::io::RandomAccessFile> bytes,
              const parquet::FileMetaData& footer, int group, int leaf);

  int64_t size() const { return pages_.size(); }
  // A page has a level for each value, for each null and for each empty list.
  int64_t levels(int64_t page) const { return pages_[page].levels; }
  const parquet::ColumnDescriptor& column() const { return column_; }

  // Returns whether the dictionary takes far longer to read than the average page.
  bool HasLargeDictionary() const;

  // Returns a reader of that page alone, which reads the dictionary again if the page needs it.
  std::shared_ptr<parquet::ColumnReader> Open(int64_t page) const;

 private:
  struct Page {
    int64_t offset;
    int64_t levels;
  };

  std::unique_ptr<parquet::PageReader> ReadFrom(std::shared_ptr<arrow::io::InputStream> stream,
                                                int64_t levels) const;

  const std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  const int64_t file_size_;
  const parquet::ReaderProperties properties_;
  const parquet::ColumnDescriptor& column_;  // The footer owns it, and must outlive this.
  // Early versions of the library compressed every page, whatever its header says.
  const bool always_compressed_;
  parquet::Compression::type codec_;
  int64_t start_;  // The offset of the dictionary, or else of the first data page.
  std::vector<Page> pages_;
};

}  // namespace ballast::io
