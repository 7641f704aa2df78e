#include "core/io/files/decode_budget.h"

#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/memory_pool.h"

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "core/io/arrow_status.h"

namespace ballast::io {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

thread_local int64_t bytes_allowed = kUnlimited;
thread_local int64_t bytes_left = kUnlimited;

arrow::Status Charge(int64_t bytes) {
  if (bytes_left == kUnlimited) return arrow::Status::OK();
  // A decoder of Arrow's can only be stopped where it expects that memory may be refused.
  if (bytes >= kMiB) ARROW_RETURN_NOT_OK(ToArrow(CheckCancelled()));
  if (bytes > bytes_left) return ToArrow(BlockTooLarge(bytes_allowed));
  bytes_left -= bytes;
  return arrow::Status::OK();
}

// It keeps no statistics of its own, since all the threads that decode would compete for them.
class BudgetedPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    ARROW_RETURN_NOT_OK(Charge(size));
    return pool_.Allocate(size, alignment, out);
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** memory) override {
    ARROW_RETURN_NOT_OK(Charge(new_size - old_size));
    return pool_.Reallocate(old_size, new_size, alignment, memory);
  }

  void Free(uint8_t* memory, int64_t size, int64_t alignment) override {
    if (bytes_left != kUnlimited) bytes_left += size;
    pool_.Free(memory, size, alignment);
  }

  int64_t bytes_allocated() const override { return pool_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return pool_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return pool_.num_allocations(); }
  std::string backend_name() const override { return pool_.backend_name(); }

 private:
  arrow::MemoryPool& pool_ = *arrow::default_memory_pool();
};

}  // namespace

DecodeBudget::DecodeBudget(int64_t bytes)
    : outer_limit_(std::exchange(bytes_allowed, bytes)),
      outer_left_(std::exchange(bytes_left, bytes)) {}

DecodeBudget::~DecodeBudget() {
  bytes_allowed = outer_limit_;
  bytes_left = outer_left_;
}

absl::Status BlockTooLarge(int64_t limit) {
  return absl::OutOfRangeError(
      absl::StrCat("a block of rows unpacks to more than the limit of ", limit / kMiB,
                   " MiB; unless the file is damaged, write it in smaller batches"));
}

arrow::MemoryPool* DecodeBudget::pool() {
  static auto* const shared = new BudgetedPool;  // Buffers may outlive any owner.
  return shared;
}

}  // namespace ballast::io
