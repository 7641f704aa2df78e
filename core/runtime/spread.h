// One job's use of several devices. Large work is cut into pieces, which the job's own device and
// any idle devices like it take in turn. An extra device goes back between two pieces, once another
// job wants it.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "kernels/device.h"

namespace ballast {

// A device that a job has borrowed beside its own. Destroying this gives the device back. One
// thread at a time may use it.
class ExtraDevice {
 public:
  virtual ~ExtraDevice() = default;

  virtual kernels::Context& context() = 0;
  // Returns whether another job is using the device, or is waiting for what this one holds.
  virtual bool IsWanted() const = 0;
  // Says that a piece could not be done here. The job does not get this device again.
  virtual void ReportFault(const absl::Status& fault) = 0;
};

// Lends the devices that compute the same bits as a job's `own` context: they are of its back end
// and model, and have its budget. Only the thread that holds that context calls it.
class DeviceLender {
 public:
  virtual ~DeviceLender() = default;

  virtual int CountIdle(const kernels::Context& own) = 0;
  // Never waits for other jobs. Returns null if no device is idle, or if the job may not hold
  // `host_bytes` more of the host's memory. The only error is DataLoss, for a device that has
  // failed.
  virtual absl::StatusOr<std::unique_ptr<ExtraDevice>> Borrow(const kernels::Context& own,
                                                              int64_t host_bytes) = 0;
};

// Says how small a piece may be. Work that makes no two such pieces stays on one device.
struct PieceLimits {
  double least_seconds = 0.25;
  double least_work_per_setup = 4;  // See DivisibleWork::setup_seconds.
};

// A job's own context, if the job may borrow other devices. With any other kind of context, Spread
// does the work in one piece.
class SpreadingContext final : public kernels::Context {
 public:
  // `lender` must outlive this.
  SpreadingContext(std::unique_ptr<kernels::Context> own, DeviceLender& lender, PieceLimits limits)
      : own_(std::move(own)), lender_(lender), limits_(limits) {}

  const kernels::DeviceInfo& device() const override { return own_->device(); }
  int64_t memory_budget() const override { return own_->memory_budget(); }
  ThreadPool& pool() const override { return own_->pool(); }
  kernels::NeighborOps& neighbors() override { return own_->neighbors(); }
  kernels::SvmOps& svm() override { return own_->svm(); }

  DeviceLender& lender() const { return lender_; }
  const PieceLimits& limits() const { return limits_; }

 private:
  const std::unique_ptr<kernels::Context> own_;
  DeviceLender& lender_;
  const PieceLimits limits_;
};

// Work on items whose results do not depend on one another. The times are rough estimates.
struct DivisibleWork {
  int64_t items = 0;
  double seconds = 0;        // For all the items, on one device.
  double setup_seconds = 0;  // What each piece takes, however few items it has.
  int64_t host_bytes = 0;    // What the host holds for each extra device.
  int least_devices = 2;     // With fewer than this, the work is done faster in one piece.
};

// One of `count` parts of some work. If `count` is 1, it is done on the job's own device.
struct Piece {
  // These two give its range, if the items are divided into equal ranges.
  int64_t Begin(int64_t items) const { return items * index / count; }
  int64_t End(int64_t items) const { return items * (index + 1) / count; }

  int64_t index = 0;
  int64_t count = 1;
};

// Does pieces on one device, one after another, and is destroyed before that device goes back.
using PieceWorker = std::function<absl::Status(const Piece& piece, const Progress& progress)>;
using MakePieceWorker = std::function<absl::StatusOr<PieceWorker>(kernels::Context& context)>;

// Returns how many pieces Spread would make of the work at present.
int64_t CountPieces(const kernels::Context& context, const DivisibleWork& work);

// Does every piece of the work, and returns once all extra devices have gone back. `make` is called
// for `context` on the calling thread, and for each extra device on a thread of its own.
//
// If a piece meets ResourceExhausted or an Internal error on an extra device, another device does
// it again from its start. Any other error stops all the pieces, and the first is returned, except
// that DataLoss is never hidden by another.
absl::Status Spread(kernels::Context& context, const DivisibleWork& work, const Progress& progress,
                    const MakePieceWorker& make);

}  // namespace ballast
