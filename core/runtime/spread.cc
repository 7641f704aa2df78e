#include "core/runtime/spread.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "base/cancellation.h"
#include "base/exceptions.h"
#include "base/status_macros.h"

namespace ballast {
namespace {

// Several pieces for each device even out their times. Very long work gets more, because a job that
// wants an extra device may have to wait for the end of a piece.
constexpr double kPiecesPerDevice = 4;
constexpr double kLongPieceSeconds = 5;

using ExtraDevices = std::vector<std::unique_ptr<ExtraDevice>>;

template <typename Function>
absl::Status Catching(const Function& function) {
  try {
    return function();
  } catch (...) {
    return ExceptionToStatus(std::current_exception());
  }
}

absl::StatusOr<ExtraDevices> BorrowUpTo(int64_t most, const SpreadingContext& own,
                                        const DivisibleWork& work) {
  ExtraDevices extras;
  while (std::ssize(extras) < most) {
    ASSIGN_OR_RETURN(std::unique_ptr<ExtraDevice> extra, own.lender().Borrow(own, work.host_bytes));
    if (extra == nullptr) break;
    extras.push_back(std::move(extra));
  }
  return extras;
}

// Knows which pieces are waiting, how far the others are, and whether the work has failed. It is
// thread-safe.
class PieceQueue {
 public:
  PieceQueue(int64_t count, const Progress& progress)
      : count_(count), progress_(progress), waiting_(count), unfinished_(count), done_(count) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
  }

  int64_t waiting() const {
    const std::lock_guard lock(mutex_);
    return waiting_.size();
  }

  absl::Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  // Returns nothing if no piece is waiting, or if the work has failed.
  std::optional<int64_t> Take() {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty() || !status_.ok()) return std::nullopt;
    const int64_t piece = waiting_.front();
    waiting_.pop_front();
    return piece;
  }

  // Waits for a piece for as long as another device may still put one back.
  std::optional<int64_t> WaitAndTake() {
    while (true) {
      if (const std::optional<int64_t> piece = Take()) return piece;
      std::unique_lock lock(mutex_);
      const auto has_ended = [&] { return unfinished_ == 0 || !status_.ok(); };
      changed_.wait(lock, [&] { return has_ended() || !waiting_.empty(); });
      if (has_ended()) return std::nullopt;
    }
  }

  // Does a piece that has been taken. After an error, the caller must call PutBack or Fail.
  absl::Status Run(int64_t piece, const PieceWorker& worker) {
    const Progress own([this, piece](double fraction) { return Report(piece, fraction); });
    RETURN_IF_ERROR(worker({piece, count_}, own));
    RETURN_IF_ERROR(own.Report(1));
    const std::lock_guard lock(mutex_);
    if (--unfinished_ == 0) changed_.notify_all();
    return absl::OkStatus();
  }

  void PutBack(int64_t piece) {
    const std::lock_guard lock(mutex_);
    waiting_.push_front(piece);
    changed_.notify_all();
  }

  void Fail(const absl::Status& error) {
    const std::lock_guard lock(mutex_);
    if (status_.ok() || absl::IsDataLoss(error)) status_ = error;
    changed_.notify_all();
  }

 private:
  absl::Status Report(int64_t piece, double fraction) {
    const std::lock_guard lock(mutex_);
    if (fraction > done_[piece]) total_ += fraction - std::exchange(done_[piece], fraction);
    if (status_.ok()) status_ = progress_.Report(std::min(total_ / count_, 1.0));
    if (status_.ok()) return absl::OkStatus();
    changed_.notify_all();
    return absl::CancelledError("the other pieces of the work have stopped");
  }

  const int64_t count_;
  const Progress& progress_;
  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::deque<int64_t> waiting_;
  int64_t unfinished_;
  std::vector<double> done_;  // The fraction of each piece.
  double total_ = 0;          // The sum of those.
  absl::Status status_;
};

// Does the `first` piece on an extra device, and then more until another job wants the device.
void Help(ExtraDevice& extra, int64_t first, const MakePieceWorker& make, PieceQueue& queue) {
  std::optional<int64_t> piece = first;
  const absl::Status status = Catching([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const PieceWorker worker, make(extra.context()));
    while (piece) {
      RETURN_IF_ERROR(queue.Run(*piece, worker));
      piece = extra.IsWanted() ? std::nullopt : queue.Take();
    }
    return absl::OkStatus();
  });
  if (absl::IsResourceExhausted(status) || absl::IsInternal(status)) {
    extra.ReportFault(status);
    queue.PutBack(*piece);
  } else if (!status.ok()) {
    queue.Fail(status);
  }
}

// Before each piece of its own, the job's device looks for others that have become idle.
absl::Status Share(SpreadingContext& own, ExtraDevices extras, const DivisibleWork& work,
                   const MakePieceWorker& make, PieceQueue& queue) {
  std::vector<std::jthread> threads;
  const absl::Status status = Catching([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const PieceWorker worker, make(own));
    while (const std::optional<int64_t> piece = queue.WaitAndTake()) {
      if (extras.empty()) {
        ASSIGN_OR_RETURN(extras, BorrowUpTo(queue.waiting(), own, work));
      }
      for (std::unique_ptr<ExtraDevice>& extra : std::exchange(extras, {})) {
        const std::optional<int64_t> first = queue.Take();
        if (!first) break;
        threads.emplace_back([&, first, device = std::move(extra),
                              token = CancellationScope::CurrentToken()]() mutable {
          const CancellationScope scope(token);
          Help(*device, *first, make, queue);
          device.reset();
        });
      }
      RETURN_IF_ERROR(queue.Run(*piece, worker));
    }
    return absl::OkStatus();
  });
  if (!status.ok()) queue.Fail(status);
  threads.clear();
  return queue.status();
}

}  // namespace

int64_t CountPieces(const kernels::Context& context, const DivisibleWork& work) {
  const auto* own = dynamic_cast<const SpreadingContext*>(&context);
  if (own == nullptr) return 1;
  const double least_seconds = std::max(own->limits().least_seconds,
                                        own->limits().least_work_per_setup * work.setup_seconds);
  const double most =
      work.items * least_seconds <= work.seconds ? work.items : work.seconds / least_seconds;
  if (most < work.least_devices) return 1;
  const int devices = 1 + own->lender().CountIdle(*own);
  if (devices < work.least_devices) return 1;
  const int64_t count =
      std::min(most, std::max(kPiecesPerDevice * devices, work.seconds / kLongPieceSeconds));
  return count < devices ? count : count - count % devices;
}

absl::Status Spread(kernels::Context& context, const DivisibleWork& work, const Progress& progress,
                    const MakePieceWorker& make) {
  if (const int64_t count = CountPieces(context, work); count > 1) {
    auto& own = dynamic_cast<SpreadingContext&>(context);
    ASSIGN_OR_RETURN(ExtraDevices extras, BorrowUpTo(count - 1, own, work));
    if (1 + std::ssize(extras) >= work.least_devices) {
      PieceQueue queue(count, progress);
      return Share(own, std::move(extras), work, make, queue);
    }
  }
  ASSIGN_OR_RETURN(const PieceWorker worker, make(context));
  return worker({}, progress);
}

}  // namespace ballast
