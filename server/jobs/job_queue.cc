#include "server/jobs/job_queue.h"

#include <algorithm>
#include <utility>

#include "base/idle_wait.h"

namespace ballast::server {
namespace {

template <typename Holder>
bool IsSuspect(const Holder& holder) {
  return holder.job->crashes() > 0;
}

}  // namespace

bool JobQueue::HasRoom(const std::string& caller) const {
  const std::lock_guard lock(mutex_);
  return std::ssize(waiting_) < options_.max_queued ||
         std::ranges::none_of(
             waiting_, [&](const Waiting& one) { return one.ticket.caller == caller; });
}

std::optional<Work> JobQueue::Push(Work work) {
  const std::lock_guard lock(mutex_);
  if (closed_) return work;
  Ticket ticket = {work.job->caller(), work.job->priority(), options_.clock()};
  waiting_.push_back({std::move(work), std::move(ticket)});
  wake_.notify_one();
  return std::nullopt;
}

std::optional<Work> JobQueue::Take(const std::function<void()>& on_idle) {
  std::unique_lock lock(mutex_);
  auto next = waiting_.end();
  WaitIdly(wake_, lock, [&] { return closed_ || (next = Choose()) != waiting_.end(); }, on_idle);
  if (closed_) return std::nullopt;
  const bool is_extra = !HasFreeWorker();
  // A turn in an extra place must not put off its caller's large jobs for ever.
  if (!is_extra) turns_.Serve(next->ticket, options_.clock());
  running_.push_back({next->work.job, is_extra, next->work.is_small, HasOnlyLastPlace()});
  Work work = std::move(next->work);
  waiting_.erase(next);
  if (!waiting_.empty()) wake_.notify_one();
  return work;
}

void JobQueue::Done(const Job& job) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const Running& one) { return one.job.get() == &job; });
  wake_.notify_one();
}

std::optional<Work> JobQueue::Withdraw(const Job& job) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      waiting_, [&](const Waiting& one) { return one.work.job.get() == &job; });
  if (found == waiting_.end()) return std::nullopt;
  Work work = std::move(found->work);
  waiting_.erase(found);
  wake_.notify_one();  // It may have held others back.
  return work;
}

void JobQueue::Pause() {
  const std::lock_guard lock(mutex_);
  paused_ = true;
  wake_.notify_one();
}

std::vector<Work> JobQueue::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  std::vector<Work> left;
  left.reserve(waiting_.size());
  for (Waiting& one : waiting_) left.push_back(std::move(one.work));
  waiting_.clear();
  wake_.notify_all();
  return left;
}

std::vector<std::shared_ptr<Job>> JobQueue::jobs() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Job>> jobs;
  jobs.reserve(running_.size() + waiting_.size());
  for (const Running& one : running_) jobs.push_back(one.job);
  for (const Waiting& one : waiting_) jobs.push_back(one.work.job);
  return jobs;
}

JobQueue::Load JobQueue::load() const {
  const auto may_start = [](const Waiting& one) { return !one.work.is_parked; };
  const auto will_run_alone = [&](const Waiting& one) {
    return may_start(one) && IsSuspect(one.work);
  };
  const std::lock_guard lock(mutex_);
  return {.queued = static_cast<int>(waiting_.size()),
          .running = static_cast<int>(running_.size()),
          .oldest = waiting_.empty() ? absl::ZeroDuration()
                                     : options_.clock() - waiting_.front().ticket.since,
          .idle = running_.empty() && (paused_ || std::ranges::none_of(waiting_, may_start)),
          .has_suspect = std::ranges::any_of(running_, IsSuspect<Running>) ||
                         std::ranges::any_of(waiting_, will_run_alone)};
}

bool JobQueue::HasFreeWorker() const {
  return std::ranges::count(running_, false, &Running::is_extra) < options_.workers;
}

bool JobQueue::HasOnlyLastPlace() const {
  return std::ranges::count(running_, false, &Running::has_last_place) >= threads() - 1;
}

std::list<JobQueue::Waiting>::iterator JobQueue::Choose() {
  if (std::ssize(running_) >= threads() || std::ranges::any_of(running_, IsSuspect<Running>)) {
    return waiting_.end();
  }
  const bool has_worker = HasFreeWorker();
  const bool only_quick = HasOnlyLastPlace();
  const bool has_place_to_lend = std::ranges::none_of(
      running_, [](const Running& one) { return one.is_extra && !one.is_small; });
  std::vector<std::list<Waiting>::iterator> places;
  std::vector<const Ticket*> tickets;
  for (auto one = waiting_.begin(); one != waiting_.end(); ++one) {
    const Work& work = one->work;
    if (work.is_parked || (paused_ && !work.rebuild) || (only_quick && !work.is_quick)) continue;
    if (!has_worker && !work.is_small && !(work.rebuild && has_place_to_lend)) continue;
    places.push_back(one);
    tickets.push_back(&one->ticket);
  }
  if (places.empty()) return waiting_.end();
  const auto next = places[turns_.Next(tickets, options_.clock())];
  return IsSuspect(next->work) && !running_.empty() ? waiting_.end() : next;
}

}  // namespace ballast::server
