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

// Returns some number of a class's rows.
using RowCount = int64_t (*)(const resample::ClassSummary&);

class RowSampler {
 public:
  RowSampler(const io::Source& source, const resample::Summary& summary, RowCount change,
             resample::Plan::Classifier classifier, Runtime& runtime)
      : source_(source),
        summary_(summary),
        classifier_(std::move(classifier)),
        runtime_(runtime),
        sample_{.rows = table::Rows(source.schema())} {
    for (const auto& column : summary.columns) sample_.roles.push_back(column.role);
    sample_.label_is_number = !summary.classes.empty() && summary.classes.front().range;
    classes_.column = std::ranges::find(sample_.roles, table::Role::kLabel) - sample_.roles.begin();
    for (const resample::ClassSummary& each : summary.classes) classes_.names.Add(each.label);

    std::vector<int32_t> shown(summary.classes.size());
    std::iota(shown.begin(), shown.end(), 0);
    const auto change_of = [&](int32_t c) { return change(summary.classes[c]); };
    std::erase_if(shown, [&](int32_t c) { return change_of(c) == 0; });
    std::ranges::stable_sort(shown, std::greater(), change_of);
    shown.resize(std::min<size_t>(shown.size(), RowSample::kMostClasses));
    kinds_.assign(summary.classes.size(), shown.size());
    for (const int32_t c : shown) {
      kinds_[c] = sample_.grown.size();
      sample_.grown.push_back(summary.classes[c].label);
    }
  }

  absl::StatusOr<RowSample> Run(const resample::Plan& plan) && {
    if (sample_.grown.empty()) return std::move(sample_);
    const Progress progress = runtime_.BeginPhase(Phase::kRead);
    RETURN_IF_ERROR(DrawRealRows(progress));
    RETURN_IF_ERROR(DrawNewRows(plan, progress.Part(1, 1)));
    return std::move(sample_);
  }

  absl::StatusOr<RowSample> Run(const undersample::Plan& plan) && {
    if (sample_.grown.empty()) return std::move(sample_);
    const Progress progress = runtime_.BeginPhase(Phase::kRead);
    RETURN_IF_ERROR(DrawRealRows(progress.Part(0, 0.5)));
    Expect([](const resample::ClassSummary& each) { return each.rows_after(); });
    taken_.back() = quota_;  // The other classes have been drawn once already.
    RETURN_IF_ERROR(
        plan.Read(std::bind_front(&RowSampler::FillQuotas, this), progress.Part(0.5, 1)));
    return std::move(sample_);
  }

 private:
  // Starts a draw among as many rows of each class as `rows` says.
  void Expect(RowCount rows) {
    unseen_.assign(sample_.grown.size() + 1, 0);
    taken_.assign(unseen_.size(), 0);
    for (size_t c = 0; c < kinds_.size(); ++c) unseen_[kinds_[c]] += rows(summary_.classes[c]);
  }

  // Each row has the chance that fills its kind's quota exactly.
  absl::Status FillQuotas(const table::Block& block) {
    return Keep(block, [&](int32_t kind) {
      const int64_t left = std::max<int64_t>(unseen_[kind]--, 1);
      return static_cast<int64_t>(random_() % left) < quota_ - taken_[kind];
    });
  }

  absl::Status DrawRealRows(const Progress& progress) {
    RETURN_IF_ERROR(ChooseQuota());
    Expect([](const resample::ClassSummary& each) { return each.rows_before; });
    RETURN_IF_ERROR(source_.Scan({.progress = progress}, [&](const io::Batch& batch) {
      return FillQuotas({batch.data, batch.first_row});
    }));
    sample_.real_rows = sample_.rows.size();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<int32_t>> ClassesOf(const table::Block& block) const {
    if (classifier_) return classifier_(block);
    ASSIGN_OR_RETURN(const Buffer<int32_t> codes, classes_.Of(block));
    return std::vector(codes.begin(), codes.end());
  }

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
    ASSIGN_OR_RETURN(const std::vector<int32_t> codes, ClassesOf(block));
    std::vector<int32_t> positions;
    for (int32_t i = 0; i < std::ssize(codes); ++i) {
      if (codes[i] < 0 || !wants(kinds_[codes[i]])) continue;
      positions.push_back(i);
      ++taken_[sample_.kinds.emplace_back(kinds_[codes[i]])];
    }
    if (positions.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(table::Block kept, block.Take(positions));
    sample_.rows.Append(std::move(kept));
    return absl::OkStatus();
  }

  // One run from each of some equal stretches.
  absl::Status DrawNewRows(const resample::Plan& plan, const Progress& progress) {
    std::vector<int> columns(source_.schema()->num_fields());
    std::iota(columns.begin(), columns.end(), 0);
    const auto keep = [&](const std::shared_ptr<arrow::RecordBatch>& batch) -> absl::Status {
      ASSIGN_OR_RETURN(auto without_lineage, io::FromArrow(batch->SelectColumns(columns)));
      return Keep({std::move(without_lineage), source_.rows()},
                  [&](int32_t kind) { return kind < std::ssize(sample_.grown); });
    };
    const int64_t first = plan.first_new_row();
    const int64_t count = plan.rows() - first;
    const int64_t runs = quota_ * std::ssize(sample_.grown) / kRunRows;
    if (count <= runs * kRunRows) return plan.Read(first, first + count, runtime_.pool(), keep);
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t begin = first + count * run / runs + random_() % (count / runs - kRunRows + 1);
      RETURN_IF_ERROR(plan.Read(begin, begin + kRunRows, runtime_.pool(), keep));
      RETURN_IF_ERROR(progress.Report(1));
    }
    return absl::OkStatus();
  }

  const io::Source& source_;
  const resample::Summary& summary_;
  const resample::Plan::Classifier classifier_;
  Runtime& runtime_;
  RowSample sample_;
  table::Classes classes_;
  std::vector<int32_t> kinds_;  // For each class, as in RowSample.
  int64_t quota_ = 0;
  std::vector<int64_t> unseen_;  // These two count the rows of each kind in the present draw.
  std::vector<int64_t> taken_;
  std::mt19937_64 random_;
};

}  // namespace

absl::StatusOr<RowSample> DrawSample(const io::Source& source, const resample::Plan& plan,
                                     Runtime& runtime) {
  // A label that does not grow may still gain rows, from those that it occurs with.
  const RowCount growth = [](const resample::ClassSummary& each) {
    return each.method.empty() ? 0 : each.rows_added;
  };
  return RowSampler(source, plan.summary(), growth, plan.classifier(), runtime).Run(plan);
}

absl::StatusOr<RowSample> DrawSample(const io::Source& source, const undersample::Plan& plan,
                                     Runtime& runtime) {
  const RowCount loss = [](const resample::ClassSummary& each) { return each.rows_removed; };
  return RowSampler(source, plan.summary(), loss, nullptr, runtime).Run(plan);
}

}  // namespace ballast::report
