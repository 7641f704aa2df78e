#include "server/jobs/job_lender.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ballast::server {

class JobLender::Borrowed final : public ExtraDevice {
 public:
  Borrowed(JobLender& lender, std::unique_ptr<HostMemory::Reservation> memory,
           std::unique_ptr<kernels::Context> context)
      : lender_(lender), memory_(std::move(memory)), context_(std::move(context)) {}

  kernels::Context& context() override { return *context_; }

  bool IsWanted() const override {
    return lender_.scheduler_.IsWanted(context_->device().id) || (memory_ && memory_->IsWanted());
  }

  void ReportFault(const absl::Status& fault) override {
    const std::string& id = context_->device().id;
    lender_.PassOver(id, absl::StrCat("device ", id, " could not do its part: ", fault.message()));
  }

 private:
  JobLender& lender_;
  const std::unique_ptr<HostMemory::Reservation> memory_;
  const std::unique_ptr<kernels::Context> context_;
};

absl::StatusOr<std::unique_ptr<ExtraDevice>> JobLender::Borrow(const kernels::Context& own,
                                                               int64_t host_bytes) {
  if (own.device().uses_host_memory()) {
    host_bytes += std::max<int64_t>(own.memory_budget() - kUncountedLeaseBytes, 0);
  }
  for (const std::string& id : Available(own)) {
    std::unique_ptr<HostMemory::Reservation> memory;
    if (reservation_ != nullptr) {
      memory = reservation_->TryReserveMore(host_bytes);
      if (memory == nullptr) break;
    }
    absl::StatusOr<std::unique_ptr<kernels::Context>> context =
        scheduler_.Borrow(id, own.memory_budget());
    if (absl::IsDataLoss(context.status())) return context.status();
    if (!context.ok()) {
      PassOver(id, std::string(context.status().message()));
    } else if (*context != nullptr) {
      NoteUse(id);
      return std::make_unique<Borrowed>(*this, std::move(memory), *std::move(context));
    }
  }
  return nullptr;
}

void JobLender::NoteUse(const std::string& id) {
  if (std::ranges::count(used_, id) > 0) return;
  used_.push_back(id);
  job_.SetDevice(absl::StrJoin(used_, ","));
}

std::vector<std::string> JobLender::Available(const kernels::Context& own) {
  std::vector<std::string> ids = scheduler_.IdleLike(own.device());
  const std::lock_guard lock(mutex_);
  std::erase_if(ids, [&](const std::string& id) { return passed_over_.contains(id); });
  return ids;
}

void JobLender::PassOver(const std::string& id, const std::string& reason) {
  job_.Warn(absl::StrCat(reason, "; the job goes on without it"));
  const std::lock_guard lock(mutex_);
  passed_over_.insert(id);
}

}  // namespace ballast::server
