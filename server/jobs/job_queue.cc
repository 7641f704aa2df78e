#include "server/jobs/job_queue.h"

#include <algorithm>
#include <utility>

#include "base/idle_wait.h"

namespace ballast::server {
namespace {

template <typename Holder>
bool RunsAlone(const Holder& holder) {
  return holder.job->crashes() > 0;
}

}  // namespace

bool JobQueue::HasRoom(const std::string& caller) const {
  const std::lock_guard lock(mutex_);
  return std::ssize(waiting_) < options_.max_queued ||
         std::ranges::none_of(
             waiting_, [&](const Waiting& one) { return one.ticket.caller == caller; });
}

std::optional<QueuedJob> JobQueue::Push(QueuedJob queued_job) {
  const std::lock_guard lock(mutex_);
  if (closed_) return queued_job;
  Ticket ticket = {queued_job.job->caller(), queued_job.job->priority(), options_.clock()};
  waiting_.push_back({std::move(queued_job), std::move(ticket)});
  wake_.notify_one();
  return std::nullopt;
}

std::optional<QueuedJob> JobQueue::Take(const std::function<void()>& on_idle) {
  std::unique_lock lock(mutex_);
  auto next = waiting_.end();
  WaitWithIdleCallback(
      wake_, lock, [&] { return closed_ || (next = Choose()) != waiting_.end(); }, on_idle);
  if (closed_) return std::nullopt;
  const bool is_extra = !HasFreeWorker();
  // An extra slot does not count as a turn, or its caller's large jobs might never start.
  if (!is_extra) fair_queue_.Serve(next->ticket, options_.clock());
  running_.push_back(
      {next->queued_job.job, is_extra, next->queued_job.is_small, HasOnlyLastSlot()});
  QueuedJob queued_job = std::move(next->queued_job);
  waiting_.erase(next);
  if (!waiting_.empty()) wake_.notify_one();
  return queued_job;
}

void JobQueue::Done(const Job& job) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const Running& one) { return one.job.get() == &job; });
  wake_.notify_one();
}

std::optional<QueuedJob> JobQueue::Withdraw(const Job& job) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      waiting_, [&](const Waiting& one) { return one.queued_job.job.get() == &job; });
  if (found == waiting_.end()) return std::nullopt;
  QueuedJob queued_job = std::move(found->queued_job);
  waiting_.erase(found);
  wake_.notify_one();  // It may have held others back.
  return queued_job;
}

void JobQueue::Pause() {
  const std::lock_guard lock(mutex_);
  paused_ = true;
  wake_.notify_one();
}

std::vector<QueuedJob> JobQueue::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  std::vector<QueuedJob> left;
  left.reserve(waiting_.size());
  for (Waiting& one : waiting_) left.push_back(std::move(one.queued_job));
  waiting_.clear();
  wake_.notify_all();
  return left;
}

std::vector<std::shared_ptr<Job>> JobQueue::jobs() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Job>> jobs;
  jobs.reserve(running_.size() + waiting_.size());
  for (const Running& one : running_) jobs.push_back(one.job);
  for (const Waiting& one : waiting_) jobs.push_back(one.queued_job.job);
  return jobs;
}

JobQueue::Load JobQueue::load() const {
  const auto may_start = [](const Waiting& one) { return !one.queued_job.lacks_device; };
  const auto will_run_alone = [&](const Waiting& one) {
    return may_start(one) && RunsAlone(one.queued_job);
  };
  const std::lock_guard lock(mutex_);
  return {.queued = static_cast<int>(waiting_.size()),
          .running = static_cast<int>(running_.size()),
          .oldest = waiting_.empty() ? absl::ZeroDuration()
                                     : options_.clock() - waiting_.front().ticket.since,
          .idle = running_.empty() && (paused_ || std::ranges::none_of(waiting_, may_start)),
          .has_job_to_run_alone = std::ranges::any_of(running_, RunsAlone<Running>) ||
                                  std::ranges::any_of(waiting_, will_run_alone)};
}

bool JobQueue::HasFreeWorker() const {
  return std::ranges::count(running_, false, &Running::is_extra) < options_.workers;
}

bool JobQueue::HasOnlyLastSlot() const {
  return std::ranges::count(running_, false, &Running::has_last_slot) >= threads() - 1;
}

std::list<JobQueue::Waiting>::iterator JobQueue::Choose() {
  if (std::ssize(running_) >= threads() || std::ranges::any_of(running_, RunsAlone<Running>)) {
    return waiting_.end();
  }
  const bool has_worker = HasFreeWorker();
  const bool only_quick = HasOnlyLastSlot();
  const bool has_slot_to_lend = std::ranges::none_of(
      running_, [](const Running& one) { return one.is_extra && !one.is_small; });
  std::vector<std::list<Waiting>::iterator> places;
  std::vector<const Ticket*> tickets;
  for (auto one = waiting_.begin(); one != waiting_.end(); ++one) {
    const QueuedJob& queued_job = one->queued_job;
    if (queued_job.lacks_device || (paused_ && !queued_job.rebuild) ||
        (only_quick && !queued_job.is_quick))
      continue;
    if (!has_worker && !queued_job.is_small && !(queued_job.rebuild && has_slot_to_lend)) continue;
    places.push_back(one);
    tickets.push_back(&one->ticket);
  }
  if (places.empty()) return waiting_.end();
  const auto next = places[fair_queue_.Next(tickets, options_.clock())];
  return RunsAlone(next->queued_job) && !running_.empty() ? waiting_.end() : next;
}

}  // namespace ballast::server
