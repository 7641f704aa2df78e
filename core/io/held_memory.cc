#include "core/io/held_memory.h"

#include <utility>

#include "core/io/reader.h"
#include "core/io/source.h"

namespace ballast::io {
namespace {

thread_local HeldMemory* current = nullptr;

}  // namespace

HeldMemory::HeldMemory(Reserve reserve)
    : reserve_(std::move(reserve)), outer_(std::exchange(current, this)) {}

HeldMemory::~HeldMemory() { current = outer_; }

absl::Status HeldMemory::Add(int64_t kept_bytes, int64_t working_bytes) {
  if (current == nullptr) return absl::OkStatus();
  current->kept_bytes_ += kept_bytes;
  return current->reserve_(current->kept_bytes_ + working_bytes);
}

int64_t HeldBytes(const Source& source) { return source.info().held_bytes; }

}  // namespace ballast::io
