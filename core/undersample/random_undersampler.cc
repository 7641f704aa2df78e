// Random undersampling is selection sampling. A row is kept with the chance that its class's rows
// still wanted have among those still to come. Every subset of the right size is then equally
// likely, and the state is two numbers for each class.

#include <memory>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/resample/generate/random.h"
#include "core/undersample/selection.h"

namespace ballast::undersample {
namespace {

struct Quota {
  int64_t wanted = 0;
  int64_t to_come = 0;
};

class RandomMarker {
 public:
  explicit RandomMarker(const Job& job)
      : source_(job.shared.class_counts.source),
        classes_(job.classes()),
        random_(job.options.seed, ""),
        quotas_(CeilDiv(source_->rows(), kWindowRows) + 1) {
    for (int c = 0; c < classes_.size(); ++c) {
      quotas_.front().push_back({job.targets[c], classes_.counts[c]});
    }
  }

  int64_t bytes() const { return quotas_.size() * classes_.size() * sizeof(Quota); }

  absl::StatusOr<resample::KeepBitmap> Mark(Window window, const Progress& progress) {
    resample::KeepBitmap::Builder kept(window.size());
    std::vector<Quota> quotas = quotas_[window.index()];
    const auto draw = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
      ASSIGN_OR_RETURN(Buffer<int32_t> codes, ClassesOfLabels(classes_, batch));
      std::vector<resample::Draw> draws;
      draws.reserve(codes.size());
      for (int64_t i = 0; i < std::ssize(codes); ++i) {
        draws.push_back(random_.At(resample::Purpose::kKeep, batch.first_row + i));
      }
      return [&, first = batch.first_row - window.begin, codes = std::move(codes),
              draws = std::move(draws)] {
        for (int64_t i = 0; i < std::ssize(codes); ++i) {
          if (codes[i] == table::kMissing) continue;
          Quota& quota = quotas[codes[i]];
          const bool keep = draws[i].Below(quota.to_come--) < quota.wanted;
          quota.wanted -= keep;
          kept.Set(first + i, keep);
        }
        return absl::OkStatus();
      };
    };
    RETURN_IF_ERROR(source_->Map({.columns = std::vector{classes_.column},
                                  .begin_row = window.begin,
                                  .end_row = window.end,
                                  .progress = progress},
                                 draw));
    if (std::vector<Quota>& next = quotas_[window.index() + 1]; next.empty()) {
      next = std::move(quotas);
    }
    return std::move(kept).Finish();
  }

 private:
  const std::shared_ptr<const io::Source> source_;
  const table::Classes classes_;
  const resample::Random random_;
  // For each window, this has the classes' quotas at its start. Only the first pass writes to it.
  std::vector<std::vector<Quota>> quotas_;
};

}  // namespace

Selection SelectAtRandom(const Job& job) {
  const auto marker = std::make_shared<RandomMarker>(job);
  Selection selection = {.mark = std::bind_front(&RandomMarker::Mark, marker),
                         .memory_bytes = marker->bytes()};
  for (int c = 0; c < job.classes().size(); ++c) {
    selection.removed.push_back(job.classes().counts[c] - job.targets[c]);
  }
  return selection;
}

}  // namespace ballast::undersample
