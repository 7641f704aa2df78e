#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/progress.h"
#include "base/thread_pool.h"

namespace ballast::io {
class Source;
}

namespace ballast::table {

// A block is a record batch that knows where in its source each row was. Source rows are numbered
// from 0.
struct Block {
  // Copies the rows at the given ascending positions, so that the rest can be freed.
  absl::StatusOr<Block> Take(std::span<const int32_t> positions) const;

  int64_t size() const;
  int64_t bytes() const;
  int64_t RowNumber(int64_t i) const { return first_row + (offsets.empty() ? i : offsets[i]); }
  // Returns a location for a message, such as `row 7, column 'age'`. It counts the source's rows
  // from 1.
  std::string Locate(int64_t i, int column) const;

  std::shared_ptr<arrow::RecordBatch> batch;
  int64_t first_row = 0;
  // This has each row's offset from first_row. It is empty if the rows are consecutive.
  std::vector<int32_t> offsets;
};

// Holds rows of one table in memory, in the order they were appended. Nothing that is computed from
// them depends on how they are cut into blocks.
class Rows {
 public:
  explicit Rows(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}

  // Reads the whole source. After each block, `check` may refuse the rows so far.
  static absl::StatusOr<Rows> Read(const io::Source& source,
                                   const std::function<absl::Status(const Rows&)>& check = {},
                                   const Progress& progress = {});

  // Appends a block, which must have the schema of these rows. An empty block is dropped.
  void Append(Block block);

  // Returns each row i for which keep(i) is true. `keep` is called concurrently.
  absl::StatusOr<Rows> Filter(const std::function<bool(int64_t)>& keep, ThreadPool& pool) const;

  // Returns about how many bytes so many rows like these would take. There must be at least one.
  double EstimateBytes(int64_t rows) const { return 1.0 * bytes_ / size() * rows; }

  // Returns ResourceExhausted if the rows take more than `memory_limit` bytes. They are the first
  // of `all_rows`, whose size the error gives.
  absl::Status CheckMemory(int64_t memory_limit, int64_t all_rows) const;

  const arrow::Schema& schema() const { return *schema_; }
  int64_t size() const { return starts_.back(); }
  int64_t bytes() const { return bytes_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  // Returns how many rows come before a block.
  int64_t start(int64_t block) const { return starts_[block]; }
  // Returns the block that holds row `i` of these.
  int64_t BlockOf(int64_t i) const;
  // Returns the number in the source of row `i` of these.
  int64_t RowNumber(int64_t i) const;
  // Returns a location for a message, as Block::Locate does.
  std::string Locate(int64_t i, int column) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Block> blocks_;
  std::vector<int64_t> starts_ = {0};
  int64_t bytes_ = 0;
};

}  // namespace ballast::table
