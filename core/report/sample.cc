#include "core/report/sample.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/table/classes.h"

namespace ballast::report {
namespace {

constexpr int64_t kMostBytesEach = 4 * kMiB;
constexpr int64_t kLeastRowsEach = 20;
// New rows are made in runs, since each reading has a cost of its own.
constexpr int64_t kRunRows = 4;

class RowSampler {
 public:
  RowSampler(const io::Source& source, const resample::Plan& plan, Runtime& runtime)
      : source_(source),
        plan_(plan),
        runtime_(runtime),
        sample_{.rows = table::Rows(source.schema())} {
    const resample::Summary& summary = plan.summary();
    for (const auto& column : summary.columns) sample_.roles.push_back(column.role);
    classes_.column = std::ranges::find(sample_.roles, table::Role::kLabel) - sample_.roles.begin();
    auto by_growth = summary.classes;
    std::ranges::stable_sort(by_growth, std::greater(), &resample::ClassSummary::rows_added);
    for (const resample::ClassSummary& each : by_growth) {
      classes_.names.Add(each.label);
      if (each.rows_added > 0 && sample_.grown.size() < RowSample::kMostClasses) {
        sample_.grown.push_back(each.label);
      }
    }
    unseen_.resize(sample_.grown.size() + 1);
    taken_.resize(unseen_.size());
    for (size_t c = 0; c < by_growth.size(); ++c) unseen_[KindOf(c)] += by_growth[c].rows_before;
  }

  absl::StatusOr<RowSample> Run() && {
    if (sample_.grown.empty()) return std::move(sample_);
    RETURN_IF_ERROR(ChooseQuota());
    const Progress progress = runtime_.BeginPhase(Phase::kRead);
    RETURN_IF_ERROR(source_.Scan({.progress = progress}, [&](const io::Batch& batch) {
      // Each row has the chance that fills its kind's quota exactly.
      return Keep({batch.data, batch.first_row}, [&](int32_t kind) {
        const int64_t left = std::max<int64_t>(unseen_[kind]--, 1);
        return static_cast<int64_t>(random_() % left) < quota_ - taken_[kind];
      });
    }));
    sample_.real_rows = sample_.rows.size();
    RETURN_IF_ERROR(DrawNewRows(progress.Part(1, 1)));
    return std::move(sample_);
  }

 private:
  int32_t KindOf(int32_t c) const { return std::min<int32_t>(c, sample_.grown.size()); }

  absl::Status ChooseQuota() {
    table::Rows first(source_.schema());
    RETURN_IF_ERROR(source_.Scan({.end_row = kLeastRowsEach}, [&](const io::Batch& batch) {
      first.Append({batch.data, batch.first_row});
      return absl::OkStatus();
    }));
    quota_ = std::clamp(kMostBytesEach * first.size() / (first.bytes() + 1), kLeastRowsEach,
                        RowSample::kMostRowsEach);
    return absl::OkStatus();
  }

  absl::Status Keep(const table::Block& block, const std::function<bool(int32_t kind)>& wants) {
    ASSIGN_OR_RETURN(const Buffer<int32_t> codes, classes_.Of(block));
    std::vector<int32_t> positions;
    for (int32_t i = 0; i < std::ssize(codes); ++i) {
      if (codes[i] < 0 || !wants(KindOf(codes[i]))) continue;
      positions.push_back(i);
      ++taken_[sample_.kinds.emplace_back(KindOf(codes[i]))];
    }
    if (positions.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(table::Block kept, block.Take(positions));
    sample_.rows.Append(std::move(kept));
    return absl::OkStatus();
  }

  // One run from each of some equal stretches.
  absl::Status DrawNewRows(const Progress& progress) {
    std::vector<int> columns(source_.schema()->num_fields());
    std::iota(columns.begin(), columns.end(), 0);
    const auto keep = [&](const std::shared_ptr<arrow::RecordBatch>& batch) -> absl::Status {
      ASSIGN_OR_RETURN(auto without_lineage, io::FromArrow(batch->SelectColumns(columns)));
      return Keep({std::move(without_lineage), source_.rows()},
                  [&](int32_t kind) { return kind < std::ssize(sample_.grown); });
    };
    const int64_t first = plan_.first_new_row();
    const int64_t count = plan_.rows() - first;
    const int64_t runs = quota_ * std::ssize(sample_.grown) / kRunRows;
    if (count <= runs * kRunRows) return plan_.Read(first, first + count, runtime_.pool(), keep);
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t begin = first + count * run / runs + random_() % (count / runs - kRunRows + 1);
      RETURN_IF_ERROR(plan_.Read(begin, begin + kRunRows, runtime_.pool(), keep));
      RETURN_IF_ERROR(progress.Report(1));
    }
    return absl::OkStatus();
  }

  const io::Source& source_;
  const resample::Plan& plan_;
  Runtime& runtime_;
  RowSample sample_;
  table::Classes classes_;  // Those that grow most come first.
  int64_t quota_ = 0;
  std::vector<int64_t> unseen_;  // These two count the real rows of each kind.
  std::vector<int64_t> taken_;
  std::mt19937_64 random_;
};

}  // namespace

absl::StatusOr<RowSample> DrawSample(const io::Source& source, const resample::Plan& plan,
                                     Runtime& runtime) {
  return RowSampler(source, plan, runtime).Run();
}

}  // namespace ballast::report
