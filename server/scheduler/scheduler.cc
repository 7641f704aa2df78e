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
// Small requests get a sixteenth of a device, unless it has too little for that to be spared.
constexpr int64_t kSmallShareDivisor = 16;
constexpr int64_t kLeastCapacityToSpare = 4 * Scheduler::kLeastBudget;
// Idle GPUs of one model differ a little in their free memory. A budget that is all of one must
// still fit another.
constexpr double kBorrowingSlack = 1.02;

// Returns how much of a device's `bytes` its leases may share.
int64_t Capacity(const kernels::DeviceInfo& device, int64_t bytes,
                 const Scheduler::Options& options) {
  if (device.backend == Backend::kCpu) return std::min(bytes, options.cpu_memory);
  return std::min<int64_t>(std::min(bytes, device.memory_bytes) * kUsableShareOfGpu,
                           options.gpu_memory);
}

// Returns whether two devices compute the same bits.
bool IsSameModel(const kernels::DeviceInfo& a, const kernels::DeviceInfo& b) {
  return a.backend == b.backend && a.name == b.name && a.compute_units == b.compute_units &&
         a.is_gpu == b.is_gpu && a.has_float64 == b.has_float64;
}

// Names the device in the reason why it cannot be used, unless it has failed.
absl::Status CannotBeUsed(const kernels::DeviceInfo& device, const absl::Status& reason) {
  if (absl::IsDataLoss(reason)) return reason;
  return absl::FailedPreconditionError(absl::StrCat("device ", device.id, " (", device.name,
                                                    ") cannot be used: ", reason.message()));
}

absl::Status TooLittleMemory(int64_t usable) {
  return absl::ResourceExhaustedError(
      absl::StrCat("other programs have left only ", usable / kMiB, " MiB of its memory"));
}

}  // namespace

void Scheduler::Hardware::SetCapacity(int64_t bytes) {
  small.capacity_bytes =
      bytes < kLeastCapacityToSpare ? 0 : std::max(bytes / kSmallShareDivisor, kLeastBudget);
  main.capacity_bytes = bytes - small.capacity_bytes;
}

class Scheduler::LeasedContext final : public kernels::Context {
 public:
  LeasedContext(Scheduler& scheduler, const Grant& grant) : scheduler_(scheduler), grant_(grant) {}

  ~LeasedContext() override {
    context_.reset();  // Its memory must be free before the next lease starts.
    scheduler_.Release(grant_);
  }

  absl::Status Open() {
    ASSIGN_OR_RETURN(context_, grant_.slot->device->CreateContext(grant_.budget, scheduler_.pool_));
    return absl::OkStatus();
  }

  const kernels::DeviceInfo& device() const override { return context_->device(); }
  int64_t memory_budget() const override { return context_->memory_budget(); }
  ThreadPool& pool() const override { return context_->pool(); }
  kernels::NeighborOps& neighbors() override { return context_->neighbors(); }
  kernels::SvmOps& svm() override { return context_->svm(); }

 private:
  Scheduler& scheduler_;
  const Grant grant_;
  std::unique_ptr<kernels::Context> context_;
};

Scheduler::Scheduler(kernels::Inventory inventory, ThreadPool& pool, Options options)
    : pool_(pool),
      options_(std::move(options)),
      absent_(std::move(inventory.absent)),
      fair_queue_(options_.ageing) {
  for (std::unique_ptr<kernels::Device>& device : inventory.devices) {
    const kernels::DeviceInfo& info = device->info();
    auto hardware = std::ranges::find_if(hardware_, [&](const Hardware& known) {
      return !info.uuid.empty() && known.first->uuid == info.uuid &&
             known.first->backend != info.backend;
    });
    if (hardware == hardware_.end()) {
      hardware = hardware_.insert(hardware, {.first = &info});
      hardware->SetCapacity(Capacity(info, info.memory_bytes, options_));
    }
    slots_.push_back({.device = std::move(device),
                      .hardware = &*hardware,
                      .unusable = inventory.unusable[info.id]});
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

absl::StatusOr<std::unique_ptr<kernels::Context>> Scheduler::Lease(Request& request,
                                                                   const std::stop_token& stop) {
  RETURN_IF_ERROR(Check(request.device));
  while (true) {
    Grant grant = Acquire(request, stop);
    if (grant.slot == nullptr) return absl::CancelledError("cancelled while waiting for a device");
    const absl::StatusOr<bool> confirmed = Confirm(request, grant);
    if (confirmed.value_or(false)) {
      auto context = std::make_unique<LeasedContext>(*this, grant);
      RETURN_IF_ERROR(context->Open());
      return context;
    }
    Release(grant);
    if (confirmed.ok()) continue;
    if (absl::IsDataLoss(confirmed.status())) return confirmed.status();
    const kernels::DeviceInfo& device = grant.slot->device->info();
    request.passed_over.push_back(device.id);
    if (Candidates(request).empty()) request.passed_over.pop_back();
    return CannotBeUsed(device, confirmed.status());
  }
}

absl::StatusOr<bool> Scheduler::Confirm(const Request& request, Grant& grant) {
  const kernels::DeviceInfo& device = grant.slot->device->info();
  if (device.backend == Backend::kCpu) return true;
  ASSIGN_OR_RETURN(const int64_t usable, grant.slot->device->UsableMemory());
  if (usable < std::min(kLeastBudget, device.memory_bytes)) return TooLittleMemory(usable);
  const std::lock_guard lock(mutex_);
  grant.slot->hardware->SetCapacity(Capacity(device, usable, options_));
  Share& share = *grant.share;
  if (&share == &grant.slot->hardware->quick) return true;
  const int64_t budget = Budget(*grant.slot, request);
  if (share.leased_bytes - grant.budget + budget > share.capacity_bytes) return false;
  share.leased_bytes += budget - std::exchange(grant.budget, budget);
  Dispatch();
  return true;
}

std::vector<std::string> Scheduler::IdleLike(const kernels::DeviceInfo& device) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> ids;
  for (const Slot& slot : slots_) {
    const kernels::DeviceInfo& info = slot.device->info();
    if (slot.hardware->leases() == 0 && slot.unusable.empty() && IsSameModel(info, device)) {
      ids.push_back(info.id);
    }
  }
  return ids;
}

absl::StatusOr<std::unique_ptr<kernels::Context>> Scheduler::Borrow(const std::string& id,
                                                                    int64_t budget) {
  Slot& slot = slots_[IndexOf(id)];
  const Grant grant = {&slot, &slot.hardware->main, budget, /*is_borrowed=*/true};
  {
    // No request can be waiting for a device that has no lease.
    const std::lock_guard lock(mutex_);
    if (slot.hardware->leases() > 0) return nullptr;
    Count(grant, options_.clock());
  }
  auto context = std::make_unique<LeasedContext>(*this, grant);
  absl::Status status = ConfirmBorrowed(grant);
  if (status.ok()) status = context->Open();
  if (!status.ok()) return CannotBeUsed(slot.device->info(), status);
  return context;
}

absl::Status Scheduler::ConfirmBorrowed(const Grant& grant) {
  ASSIGN_OR_RETURN(const int64_t usable, grant.slot->device->UsableMemory());
  const std::lock_guard lock(mutex_);
  grant.slot->hardware->SetCapacity(Capacity(grant.slot->device->info(), usable, options_));
  Dispatch();
  const bool fits = grant.budget <= kBorrowingSlack * grant.share->capacity_bytes;
  return fits ? absl::OkStatus() : TooLittleMemory(usable);
}

bool Scheduler::IsWanted(const std::string& id) const {
  const Hardware* hardware = slots_[IndexOf(id)].hardware;
  const auto is_it = [&](int index) { return slots_[index].hardware == hardware; };
  const std::lock_guard lock(mutex_);
  return hardware->leases() > 1 || std::ranges::any_of(waiters_, [&](const Waiter& waiter) {
           return waiter.grant.slot == nullptr && std::ranges::any_of(waiter.candidates, is_it);
         });
}

int64_t Scheduler::HostBytes(const Request& request) const {
  const std::lock_guard lock(mutex_);
  int64_t bytes = 0;
  for (const int index : Candidates(request)) {
    const Slot& slot = slots_[index];
    if (slot.device->info().uses_host_memory()) bytes = std::max(bytes, Budget(slot, request));
  }
  return bytes;
}

void Scheduler::Warm(const DeviceName& device) {
  const std::lock_guard lock(mutex_);
  for (const int index : Candidates({device, {options_.least_gpu_operations}})) {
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
    const Hardware& hardware = *slot.hardware;
    const kernels::DeviceInfo& info = slot.device->info();
    absl::Duration busy = hardware.busy;
    if (hardware.leases() > 0) busy += options_.clock() - hardware.busy_since;
    usage.push_back({.info = info,
                     .same_as = hardware.first == &info ? "" : hardware.first->id,
                     .unusable = slot.unusable,
                     .capacity_bytes = hardware.main.capacity_bytes + hardware.small.capacity_bytes,
                     .leased_bytes = hardware.main.leased_bytes + hardware.small.leased_bytes,
                     .leases = hardware.leases(),
                     .busy_seconds = absl::ToDoubleSeconds(busy)});
  }
  return usage;
}

int64_t Scheduler::Budget(const Slot& slot, const Request& request) const {
  const kernels::DeviceInfo& device = slot.device->info();
  int64_t bytes = request.demand.BytesOn(device.backend, pool_.threads());
  if (device.uses_host_memory()) bytes = std::min(bytes, request.most_host_bytes);
  return std::min(std::max(bytes, kLeastBudget), slot.hardware->main.capacity_bytes);
}

int Scheduler::IndexOf(const std::string& id) const {
  const auto has_id = [&](const Slot& slot) { return slot.device->info().id == id; };
  return std::ranges::find_if(slots_, has_id) - slots_.begin();
}

std::vector<int> Scheduler::Matching(const DeviceName& device) const {
  std::vector<int> matching;
  for (int index = 0; index < slots_.size(); ++index) {
    if (device.Matches(slots_[index].device->info())) matching.push_back(index);
  }
  return matching;
}

std::vector<int> Scheduler::Candidates(const Request& request) const {
  const auto remaining = [&](const DeviceName& device) {
    std::vector<int> matching = Matching(device);
    for (const Slot& slot : slots_) {
      if (std::ranges::count(request.passed_over, slot.device->info().id) == 0) continue;
      std::erase_if(matching, [&](int index) { return slots_[index].hardware == slot.hardware; });
    }
    return matching;
  };
  if (!request.device.is_auto()) return remaining(request.device);
  if (request.demand.operations >= options_.least_gpu_operations) {
    for (const Backend backend : {Backend::kCuda, Backend::kOpenCl}) {
      std::vector<int> gpus = remaining({.backend = backend});
      std::erase_if(gpus, [&](int index) { return !slots_[index].device->info().is_gpu; });
      if (!gpus.empty()) return gpus;
    }
  }
  return Matching({.backend = Backend::kCpu});
}

Scheduler::Grant Scheduler::Acquire(const Request& request, const std::stop_token& stop) {
  if (stop.stop_requested()) return {};
  std::unique_lock lock(mutex_);
  const auto waiter = waiters_.insert(
      waiters_.end(), {.request = &request,
                       .ticket = {request.caller, request.priority, options_.clock()},
                       .candidates = Candidates(request)});
  Dispatch();
  if (waiter->grant.slot == nullptr && options_.on_wait) options_.on_wait();
  granted_.wait(lock, stop, [&] { return waiter->grant.slot != nullptr; });
  const Grant grant = waiter->grant;
  waiters_.erase(waiter);
  if (grant.slot == nullptr) Dispatch();  // It may have held others back.
  return grant;
}

void Scheduler::Release(const Grant& grant) {
  const std::lock_guard lock(mutex_);
  grant.share->leased_bytes -= grant.budget;
  --grant.share->leases;
  Hardware& hardware = *grant.slot->hardware;
  if (grant.is_borrowed) hardware.is_borrowed = false;
  if (hardware.leases() == 0) hardware.busy += options_.clock() - hardware.busy_since;
  Dispatch();
}

Scheduler::Grant Scheduler::FindRoom(const Waiter& waiter,
                                     const std::vector<const Hardware*>& reserved) {
  const DeviceDemand& demand = waiter.request->demand;
  const bool is_quick = waiter.request->is_quick;
  Grant best;
  for (const int index : waiter.candidates) {
    Slot& slot = slots_[index];
    Hardware& hardware = *slot.hardware;
    const int64_t budget = Budget(slot, *waiter.request);
    const auto has_room = [&](const Share& share) {
      return (is_quick || share.leases < options_.leases_per_device) &&
             budget <= share.capacity_bytes - share.leased_bytes;
    };
    if (best.slot != nullptr && hardware.load() >= best.slot->hardware->load()) continue;
    if (has_room(hardware.main) && (is_quick || std::ranges::count(reserved, &hardware) == 0)) {
      best = {&slot, &hardware.main, budget};
    } else if (demand.operations < options_.small_operations && has_room(hardware.small)) {
      best = {&slot, &hardware.small, budget};
    } else if (is_quick && !slot.device->info().is_gpu) {
      best = {&slot, &hardware.quick, budget};
    }
  }
  return best;
}

void Scheduler::Count(const Grant& grant, absl::Time now) {
  Hardware& hardware = *grant.slot->hardware;
  if (hardware.leases() == 0) hardware.busy_since = now;
  hardware.is_borrowed |= grant.is_borrowed;
  ++grant.share->leases;
  grant.share->leased_bytes += grant.budget;
}

void Scheduler::Dispatch() {
  const absl::Time now = options_.clock();
  std::vector<Waiter*> waiting;
  std::vector<const Ticket*> tickets;
  for (Waiter& waiter : waiters_) {
    if (waiter.grant.slot != nullptr) continue;
    waiting.push_back(&waiter);
    tickets.push_back(&waiter.ticket);
  }
  std::vector<const Hardware*> reserved;
  while (!waiting.empty()) {
    const int next = fair_queue_.Next(tickets, now);
    Waiter& waiter = *waiting[next];
    waiting.erase(waiting.begin() + next);
    tickets.erase(tickets.begin() + next);

    const Grant& grant = waiter.grant = FindRoom(waiter, reserved);
    if (grant.slot == nullptr) {
      for (const int index : waiter.candidates) reserved.push_back(slots_[index].hardware);
      continue;
    }
    Count(grant, now);
    // A turn in the small share must not put off its caller's large requests for ever.
    if (grant.share == &grant.slot->hardware->main) fair_queue_.Serve(waiter.ticket, now);
    granted_.notify_all();
  }
}

}  // namespace ballast::server
