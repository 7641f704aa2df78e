#include "core/io/files/read_ahead.h"

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <utility>

#include "arrow/util/future.h"
#include "gtest/gtest.h"

#include "base/arithmetic.h"
#include "core/io/files/positioned_file.h"

namespace ballast::io {
namespace {

using BufferPointer = std::shared_ptr<arrow::Buffer>;

// Answers at once, and counts.
class CountingFile final : public PositionedFile {
 public:
  explicit CountingFile(int64_t size) : contents(size, 0) {
    std::ranges::generate(contents, std::minstd_rand());
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override {
    ++requests;
    furthest = std::max(furthest, position + bytes);
    return contents.copy(static_cast<char*>(out), bytes, position);
  }

  arrow::Result<BufferPointer> ReadAt(int64_t position, int64_t bytes) override {
    std::string read(bytes, 0);
    ARROW_RETURN_NOT_OK(ReadAt(position, bytes, read.data()));
    return arrow::Buffer::FromString(std::move(read));
  }

  arrow::Future<BufferPointer> ReadAsync(const arrow::io::IOContext& /*context*/, int64_t position,
                                         int64_t bytes) override {
    return ReadAt(position, bytes);
  }

  arrow::Result<int64_t> GetSize() override { return contents.size(); }

  std::string contents;
  int requests = 0;
  int64_t furthest = 0;
};

TEST(ReadRunsAheadTest, SmallReadsThatMoveOnAreServedByRangesAskedForEarly) {
  const auto stored = std::make_shared<CountingFile>(12 * kMiB);
  const auto file = ReadRunsAhead(stored, 12 * kMiB);
  for (int64_t position = kMiB; position < 5 * kMiB; position += 1008) {
    ASSERT_EQ((*file->ReadAt(position, 1000))->ToString(), stored->contents.substr(position, 1000));
  }
  EXPECT_LE(stored->requests, 16);
  EXPECT_GE(stored->furthest, 7 * kMiB);
}

TEST(ReadRunsAheadTest, ReadsAnywhere) {
  constexpr int64_t kSize = 3 * kMiB + 5;
  const auto stored = std::make_shared<CountingFile>(kSize);
  const auto file = ReadRunsAhead(stored, kSize);
  std::minstd_rand random;
  for (int i = 0; i < 100; ++i) {
    const int64_t position = i == 0 ? kSize : random() % kSize;
    const int64_t bytes = random() % (1 << random() % 23);
    ASSERT_TRUE((*file->ReadAt(position, bytes))->ToString() ==
                stored->contents.substr(position, bytes));
  }
  EXPECT_TRUE(file->ReadAt(kSize + 1, 1).status().IsInvalid());
  EXPECT_TRUE(file->ReadAt(0, -1).status().IsInvalid());
}

}  // namespace
}  // namespace ballast::io
