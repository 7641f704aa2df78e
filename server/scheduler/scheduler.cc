#include "server/scheduler/scheduler.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"

namespace ballast::server {
namespace {

using kernels::Backend;

// The driver, its compiled programs and its allocator's slack take the rest of a GPU.
constexpr double kUsableShareOfGpu = 0.9;

int64_t Capacity(const kernels::DeviceInfo& device, const Scheduler::Options& options) {
  if (device.backend == Backend::kCpu) return std::min(device.memory_bytes, options.cpu_memory);
  return std::min<int64_t>(device.memory_bytes * kUsableShareOfGpu, options.gpu_memory);
}

}  // namespace

class Scheduler::LeasedContext final : public kernels::Context {
 public:
  LeasedContext(Scheduler& scheduler, Slot& slot, int64_t budget)
      : scheduler_(scheduler), slot_(slot), budget_(budget) {}

  ~LeasedContext() override {
    context_.reset();  // Its memory must be free before the next lease starts.
    scheduler_.Release(slot_, budget_);
  }

  absl::Status Open() {
    ASSIGN_OR_RETURN(context_, slot_.device->CreateContext(budget_, scheduler_.pool_));
    return absl::OkStatus();
  }

  const kernels::DeviceInfo& device() const override { return context_->device(); }
  int64_t memory_budget() const override { return context_->memory_budget(); }
  ThreadPool& pool() const override { return context_->pool(); }
  kernels::NeighborOps& neighbors() override { return context_->neighbors(); }
  kernels::SvmOps& svm() override { return context_->svm(); }

 private:
  Scheduler& scheduler_;
  Slot& slot_;
  const int64_t budget_;
  std::unique_ptr<kernels::Context> context_;
};

Scheduler::Scheduler(kernels::Inventory inventory, ThreadPool& pool, Options options)
    : pool_(pool), options_(std::move(options)), absent_(std::move(inventory.absent)) {
  for (std::unique_ptr<kernels::Device>& device : inventory.devices) {
    const int64_t capacity = Capacity(device->info(), options_);
    slots_.push_back({.device = std::move(device), .capacity_bytes = capacity});
  }
}

absl::Status Scheduler::Check(const DeviceName& device) const {
  if (device.is_auto() || !Matching(device).empty()) return absl::OkStatus();
  const auto absent = std::ranges::find(absent_, *device.backend, &kernels::AbsentBackend::backend);
  const std::string present = absl::StrJoin(slots_, ", ", [](std::string* out, const Slot& slot) {
    out->append(slot.device->info().id);
  });
  return absl::FailedPreconditionError(absl::StrCat(
      "device ", device.id.empty() ? BackendName(*device.backend) : device.id, " is not available",
      absent == absent_.end() ? "" : ": " + absent->reason, ". Use auto, or one of: ", present));
}

absl::StatusOr<std::unique_ptr<kernels::Context>> Scheduler::Lease(const Request& request,
                                                                   const std::stop_token& stop) {
  RETURN_IF_ERROR(Check(request.device));
  Slot* slot = Acquire(request, stop);
  if (slot == nullptr) return absl::CancelledError("cancelled while waiting for a device");
  auto context = std::make_unique<LeasedContext>(*this, *slot, Budget(request, *slot));
  RETURN_IF_ERROR(context->Open());
  return context;
}

void Scheduler::Warm(const DeviceName& device) {
  const std::lock_guard lock(mutex_);
  for (const int index : Candidates(device, options_.least_gpu_operations)) {
    Slot& slot = slots_[index];
    if (!slot.device->info().is_gpu || slot.warming.joinable()) continue;
    // A lease will meet any error again, and has someone to tell.
    slot.warming = std::jthread([&] { slot.device->CreateContext(0, pool_).IgnoreError(); });
  }
}

std::vector<Scheduler::Usage> Scheduler::usage() const {
  const std::lock_guard lock(mutex_);
  std::vector<Usage> usage;
  usage.reserve(slots_.size());
  for (const Slot& slot : slots_) {
    Clock::duration busy = slot.busy;
    if (slot.leases > 0) busy += Clock::now() - slot.busy_since;
    usage.push_back({.info = slot.device->info(),
                     .capacity_bytes = slot.capacity_bytes,
                     .leased_bytes = slot.leased_bytes,
                     .leases = slot.leases,
                     .busy_seconds = std::chrono::duration<double>(busy).count()});
  }
  return usage;
}

int64_t Scheduler::Budget(const Request& request, const Slot& slot) {
  return std::min(std::max(request.demand.memory_bytes, kLeastBudget), slot.capacity_bytes);
}

std::vector<int> Scheduler::Matching(const DeviceName& device) const {
  std::vector<int> matching;
  for (int index = 0; index < slots_.size(); ++index) {
    if (device.Matches(slots_[index].device->info())) matching.push_back(index);
  }
  return matching;
}

std::vector<int> Scheduler::Candidates(const DeviceName& device, double operations) const {
  if (!device.is_auto()) return Matching(device);
  if (operations >= options_.least_gpu_operations) {
    for (const Backend backend : {Backend::kCuda, Backend::kOpenCl}) {
      std::vector<int> gpus = Matching({.backend = backend});
      std::erase_if(gpus, [&](int index) { return !slots_[index].device->info().is_gpu; });
      if (!gpus.empty()) return gpus;
    }
  }
  return Matching({.backend = Backend::kCpu});
}

Scheduler::Slot* Scheduler::Acquire(const Request& request, const std::stop_token& stop) {
  if (stop.stop_requested()) return nullptr;
  std::unique_lock lock(mutex_);
  const auto waiter = waiters_.insert(
      std::ranges::find_if(
          waiters_,
          [&](const Waiter& other) { return other.request->priority < request.priority; }),
      {.request = &request, .candidates = Candidates(request.device, request.demand.operations)});
  Dispatch();
  if (waiter->granted == nullptr && options_.on_wait) options_.on_wait();
  granted_.wait(lock, stop, [&] { return waiter->granted != nullptr; });
  Slot* slot = waiter->granted;
  waiters_.erase(waiter);
  if (slot == nullptr) Dispatch();  // It may have held others back.
  return slot;
}

void Scheduler::Release(Slot& slot, int64_t budget) {
  const std::lock_guard lock(mutex_);
  slot.leased_bytes -= budget;
  if (--slot.leases == 0) slot.busy += Clock::now() - slot.busy_since;
  Dispatch();
}

void Scheduler::Dispatch() {
  std::vector<bool> reserved(slots_.size());
  for (Waiter& waiter : waiters_) {
    if (waiter.granted != nullptr) continue;
    Slot* best = nullptr;
    for (const int index : waiter.candidates) {
      Slot& slot = slots_[index];
      const bool has_room =
          slot.leases < options_.leases_per_device &&
          Budget(*waiter.request, slot) <= slot.capacity_bytes - slot.leased_bytes;
      if (has_room && !reserved[index] && (best == nullptr || slot.leases < best->leases)) {
        best = &slot;
      }
    }
    if (best == nullptr) {
      for (const int index : waiter.candidates) reserved[index] = true;
      continue;
    }
    if (best->leases++ == 0) best->busy_since = Clock::now();
    best->leased_bytes += Budget(*waiter.request, *best);
    waiter.granted = best;
    granted_.notify_all();
  }
}

}  // namespace ballast::server
