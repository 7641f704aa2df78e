// The seam between the algorithms and the hardware. A back end implements a few coarse operations
// on matrices and holds no policy.
//
// Errors: ResourceExhausted means that the work does not fit the memory budget or the device, which
// stays usable. DataLoss means that the device has failed, and only a new process can use it again.

#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"

namespace ballast::kernels {

class NeighborOps;  // kernels/neighbors/ops.h
class SvmOps;       // kernels/svm/ops.h

enum class Backend { kCpu, kCuda, kOpenCl };

struct DeviceInfo {
  Backend backend = Backend::kCpu;
  std::string id;    // As users name it: "cpu", "cuda:0", "opencl:1".
  std::string name;  // As its maker names it.
  // The same for one physical GPU under every back end; empty where the driver gives none.
  std::string uuid;
  int64_t memory_bytes = 0;
  int compute_units = 0;
  bool is_gpu = false;
  bool has_float64 = true;
  bool is_integrated = false;  // This says whether it is a GPU whose memory is the host's.

  bool uses_host_memory() const { return !is_gpu || is_integrated; }
};

// One job's use of a device: its own queue of work and its own memory budget. Not thread-safe, but
// the contexts of one device may run at the same time. Must not outlive its device.
class Context {
 public:
  virtual ~Context() = default;

  virtual const DeviceInfo& device() const = 0;
  // The most device memory that this context's operations hold at once.
  virtual int64_t memory_budget() const = 0;
  // For the host's share of the work.
  virtual ThreadPool& pool() const = 0;

  virtual NeighborOps& neighbors() = 0;
  virtual SvmOps& svm() = 0;
};

// Thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  // Starts the device's driver if need be, and returns how much memory its contexts could hold in
  // all, beside what other programs hold now. An error other than DataLoss says why the device
  // cannot be used at present.
  virtual absl::StatusOr<int64_t> UsableMemory() { return info().memory_bytes; }
  // `pool` must outlive the context.
  virtual absl::StatusOr<std::unique_ptr<Context>> CreateContext(int64_t memory_budget,
                                                                 ThreadPool& pool) = 0;
};

}  // namespace ballast::kernels
