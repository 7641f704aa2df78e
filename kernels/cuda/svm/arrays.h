#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "kernels/cuda/stream.h"

namespace ballast::kernels::cuda::svm {

// Owns device arrays that end together, so that a struct for kernels can hold their addresses.
class Arrays {
 public:
  explicit Arrays(Stream& stream) : stream_(stream) {}

  template <typename T>
  absl::StatusOr<T*> Allocate(int64_t count) {
    ASSIGN_OR_RETURN(DeviceArray<char> array, stream_.Allocate<char>(count * sizeof(T)));
    return reinterpret_cast<T*>(arrays_.emplace_back(std::move(array)).get());
  }

  template <typename Range, typename T = Range::value_type>
  absl::StatusOr<T*> Copy(const Range& from) {
    ASSIGN_OR_RETURN(T * to, Allocate<T>(from.size()));
    RETURN_IF_ERROR(stream_.Upload(from.data(), from.size(), to));
    return to;
  }

 private:
  Stream& stream_;
  std::vector<DeviceArray<char>> arrays_;
};

}  // namespace ballast::kernels::cuda::svm
