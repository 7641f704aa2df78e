#include "core/undersample/output.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/resample/lineage.h"

namespace ballast::undersample {
namespace {

// A plan remembers the windows that it marked last, so that reading on from one range is cheap.
constexpr int64_t kRememberedWindows = 4;

// The kept rows of one window that lie in a range of the output.
struct Stretch {
  bool Keeps(int64_t row) const { return bitmap->Keeps(row - first_row); }

  std::shared_ptr<const resample::KeepBitmap> bitmap;
  int64_t first_row = 0;  // That of the window.
  // These rows of the source hold them.
  int64_t begin_row = 0;
  int64_t end_row = 0;
  Progress progress;
};

class KeptRowsPlan final : public Plan {
 public:
  explicit KeptRowsPlan(PlanParts parts) : parts_(std::move(parts)) {}

  absl::Status CountWindows(const Progress& progress) {
    const double windows = CeilDiv(source().rows(), kWindowRows);
    for (int64_t index = 0; index < windows; ++index) {
      ASSIGN_OR_RETURN(const auto bitmap,
                       Marked(index, progress.Part(index / windows, (index + 1) / windows)));
      kept_before_.push_back(kept_before_.back() + bitmap->count());
    }
    return kept_before_.back() == rows() ? absl::OkStatus() : table::SourceChanged(source());
  }

  const resample::Summary& summary() const override { return parts_.summary; }

  int64_t memory_bytes() const override {
    return parts_.selection.memory_bytes + WindowBytes(source().rows());
  }

  absl::StatusOr<std::vector<int64_t>> KeptRows() const override {
    std::vector<int64_t> kept;
    kept.reserve(rows());
    RETURN_IF_ERROR(ForEachStretch(0, rows(), {}, [&](const Stretch& stretch) {
      for (int64_t row = stretch.begin_row; row < stretch.end_row; ++row) {
        if (stretch.Keeps(row)) kept.push_back(row);
      }
      return absl::OkStatus();
    }));
    return kept;
  }

  absl::Status Read(const BlockConsumer& consume, const Progress& progress) const override {
    return ForEachStretch(0, rows(), progress, [&](const Stretch& stretch) {
      return Scan(stretch, std::nullopt, consume);
    });
  }

  absl::Status Write(int64_t begin, int64_t end, io::SinkOptions file, arrow::io::OutputStream& out,
                     ThreadPool& pool, const Progress& progress) const override {
    if (begin < 0 || begin > end || end > rows()) {
      return absl::OutOfRangeError(absl::StrCat("rows ", begin, " up to ", end,
                                                " are not within the result's ", rows(), " rows"));
    }
    if (parts_.row_numbers_only) {
      file.schema = NumbersSchema();
    } else {
      file.schema = source().schema();
      file.source = parts_.source;
      file.label_column = parts_.label_column;
    }
    ASSIGN_OR_RETURN(const auto sink, io::Sink::Create(std::move(file), out, pool));
    RETURN_IF_ERROR(ForEachStretch(begin, end, progress, [&](const Stretch& stretch) {
      if (parts_.row_numbers_only) return WriteNumbers(stretch, *sink);
      return sink->Copy({.begin_row = stretch.begin_row,
                         .end_row = stretch.end_row,
                         .keep = [&](int64_t row) { return stretch.Keeps(row); },
                         .progress = stretch.progress});
    }));
    return sink->Finish();
  }

 private:
  using BitmapPtr = std::shared_ptr<const resample::KeepBitmap>;

  static const std::shared_ptr<arrow::Schema>& NumbersSchema() {
    static const auto schema = arrow::schema({arrow::field("ballast_row", arrow::int64())});
    return schema;
  }

  const io::Source& source() const { return *parts_.source; }

  absl::StatusOr<BitmapPtr> Marked(int64_t index, const Progress& progress) const {
    {
      const std::lock_guard lock(mutex_);
      const auto found = std::ranges::find(recent_, index, &std::pair<int64_t, BitmapPtr>::first);
      if (found != recent_.end()) return found->second;
    }
    const Window window = {index * kWindowRows,
                           std::min((index + 1) * kWindowRows, source().rows())};
    ASSIGN_OR_RETURN(resample::KeepBitmap bitmap, parts_.selection.mark(window, progress));
    const std::lock_guard lock(mutex_);
    if (std::ssize(recent_) == kRememberedWindows) recent_.pop_front();
    return recent_.emplace_back(index, std::make_shared<resample::KeepBitmap>(std::move(bitmap)))
        .second;
  }

  absl::Status ForEachStretch(int64_t begin, int64_t end, const Progress& progress,
                              const std::function<absl::Status(const Stretch&)>& visit) const {
    const double count = end - begin;
    for (int64_t index = 0; index + 1 < std::ssize(kept_before_); ++index) {
      const int64_t before = kept_before_[index];
      const int64_t first = std::max(begin, before);
      const int64_t last = std::min(end, kept_before_[index + 1]);
      if (first >= last) continue;
      const Progress part = progress.Part((first - begin) / count, (last - begin) / count);
      ASSIGN_OR_RETURN(const BitmapPtr bitmap, Marked(index, part.Part(0, 0)));
      const int64_t first_row = index * kWindowRows;
      RETURN_IF_ERROR(visit({bitmap, first_row, first_row + bitmap->Find(first - before),
                             first_row + bitmap->Find(last - 1 - before) + 1, part}));
    }
    return absl::OkStatus();
  }

  absl::Status Scan(const Stretch& stretch, std::optional<std::vector<int>> columns,
                    const BlockConsumer& consume) const {
    const auto pick = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
      const table::Block whole = {batch.data, batch.first_row};
      std::vector<int32_t> positions;
      for (int32_t i = 0; i < whole.size(); ++i) {
        if (stretch.Keeps(batch.first_row + i)) positions.push_back(i);
      }
      if (positions.empty()) return Pipeline::Step();
      ASSIGN_OR_RETURN(table::Block kept, whole.Take(positions));
      return [&consume, kept = std::move(kept)] { return consume(kept); };
    };
    return source().Map({std::move(columns), stretch.begin_row, stretch.end_row, stretch.progress},
                        pick);
  }

  absl::Status WriteNumbers(const Stretch& stretch, io::Sink& sink) const {
    const auto batch_of = [](std::vector<int64_t> numbers) {
      const int64_t count = numbers.size();
      return arrow::RecordBatch::Make(NumbersSchema(), count,
                                      {std::make_shared<arrow::Int64Array>(
                                          count, arrow::Buffer::FromVector(std::move(numbers)))});
    };
    if (parts_.row_number.empty()) {
      const resample::KeepBitmap& bitmap = *stretch.bitmap;
      const auto positions = [&](int64_t first, int64_t count) {
        std::vector<int64_t> numbers = bitmap.FindRange(first, count);
        for (int64_t& number : numbers) number += stretch.first_row;
        return batch_of(std::move(numbers));
      };
      return sink.Generate(bitmap.CountBefore(stretch.begin_row - stretch.first_row),
                           bitmap.CountBefore(stretch.end_row - stretch.first_row), positions,
                           stretch.progress);
    }
    ASSIGN_OR_RETURN(const int column,
                     resample::FindRowNumbers(*source().schema(), parts_.row_number));
    return Scan(stretch, std::vector{column}, [&](const table::Block& block) -> absl::Status {
      table::Rows rows(block.batch->schema());
      rows.Append(block);
      ASSIGN_OR_RETURN(const Buffer<int64_t> numbers,
                       resample::ReadRowNumbers(rows, block.batch->column_name(0)));
      return sink.Write(batch_of({numbers.begin(), numbers.end()}));
    });
  }

  const PlanParts parts_;
  std::vector<int64_t> kept_before_ = {0};  // For each window, and then for the end.
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<int64_t, BitmapPtr>> recent_;  // By index. Guarded by mutex_.
};

}  // namespace

int64_t WindowBytes(int64_t rows) {
  constexpr int64_t kRowsPerByte = 4;
  return CeilDiv(std::min(rows, (kRememberedWindows + 1) * kWindowRows), kRowsPerByte);
}

absl::StatusOr<std::shared_ptr<const Plan>> AssemblePlan(PlanParts parts,
                                                         const Progress& progress) {
  auto plan = std::make_shared<KeptRowsPlan>(std::move(parts));
  RETURN_IF_ERROR(plan->CountWindows(progress));
  return plan;
}

}  // namespace ballast::undersample
