#include "core/explain/explained_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/explain/cell_texts.h"

namespace ballast::explain {
namespace {

// Shares out what the contributions lack of their total, in proportion to their sizes. So a column
// that has no effect keeps exactly 0.
void MakeAddUp(double total, std::span<double> contributions) {
  double sum = 0;
  double size = 0;
  for (const double value : contributions) {
    sum += value;
    size += std::abs(value);
  }
  if (size == 0) return;
  for (double& value : contributions) value += (total - sum) * (std::abs(value) / size);
}

// Returns up to `most` of the columns that raise the score, the strongest first.
std::vector<int32_t> Strongest(std::span<const double> contributions, int64_t most) {
  // A value that equals its column's mean may get this share of the largest, by rounding alone.
  constexpr double kRounding = 1e-9;
  double largest = 0;
  for (const double value : contributions) largest = std::max(largest, std::abs(value));
  std::vector<int32_t> raising;
  for (int32_t column = 0; most > 0 && column < std::ssize(contributions); ++column) {
    if (contributions[column] > kRounding * largest) raising.push_back(column);
  }
  const auto end = raising.begin() + std::min(most, std::ssize(raising));
  std::ranges::partial_sort(
      raising, end, {}, [&](int32_t column) { return std::pair(-contributions[column], column); });
  raising.erase(end, raising.end());
  return raising;
}

// Three digits, and no exponent for the large contributions of a regression.
std::string SignedAmount(double value) {
  constexpr double kLeastWhole = 100;
  constexpr double kMostWhole = 1e15;
  return value >= kLeastWhole && value < kMostWhole ? absl::StrFormat("%+.0f", value)
                                                    : absl::StrFormat("%+.3g", value);
}

class RowExplainer {
 public:
  RowExplainer(const RowChoice& choice, const Survey& survey, const RawColumns& columns)
      : choice_(choice), survey_(survey), columns_(columns.list()) {
    const size_t rows = choice.rows.size();
    result_.contributions.assign(columns_.size(), std::vector<double>(rows));
    result_.reasons.assign(choice.reasons, std::vector<std::string>(rows));
    ChooseExamples();
  }

  // Takes the contributions of one row. Different rows may be taken at once.
  absl::Status Take(int64_t place, std::span<double> contributions, CellTexts& texts,
                    int64_t row_in_block) {
    const int64_t row = choice_.rows[place];
    const double mean_score = survey_.mean_scores[survey_.choice.Of(row)];
    MakeAddUp(survey_.scores[row] - mean_score, contributions);
    for (size_t column = 0; column < columns_.size(); ++column) {
      result_.contributions[column][place] = contributions[column];
    }
    int32_t reason = 0;
    for (const int32_t column : Strongest(contributions, choice_.reasons)) {
      ASSIGN_OR_RETURN(const auto text, texts.At(row_in_block, columns_[column]));
      result_.reasons[reason++][place] =
          absl::StrCat(DescribeCell(columns_[column].name, text), " (",
                       SignedAmount(contributions[column]), ")");
    }
    const auto found = example_at_.find(place);
    if (found == example_at_.end()) return absl::OkStatus();
    Example& example = result_.examples[found->second];
    example = {.row = row,
               .score = survey_.scores[row],
               .mean_score = mean_score,
               .contributions = {contributions.begin(), contributions.end()}};
    for (const RawColumn& column : columns_) {
      ASSIGN_OR_RETURN(example.cells.emplace_back(), texts.At(row_in_block, column));
    }
    return absl::OkStatus();
  }

  ExplainedRows Finish() && { return std::move(result_); }

 private:
  void ChooseExamples() {
    if (choice_.examples == 0) return;
    std::vector<int64_t> ranked(choice_.rows.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    CancellableSort(ranked, std::ranges::less(), [&](int64_t place) {
      return std::pair(-survey_.scores[choice_.rows[place]], place);
    });
    for (const int64_t place : ExamplesAmong(ranked, choice_.examples)) {
      example_at_[place] = result_.examples.size();
      result_.examples.emplace_back();
    }
  }

  const RowChoice& choice_;
  const Survey& survey_;
  const std::vector<RawColumn>& columns_;
  absl::flat_hash_map<int64_t, int64_t> example_at_;  // By place.
  ExplainedRows result_;
};

}  // namespace

std::vector<int64_t> ExamplesAmong(std::span<const int64_t> ranked, int64_t count) {
  const int64_t size = ranked.size();
  count = std::min(count, size);
  const int64_t highest = std::min(kHighestExamples, count);
  std::vector<int64_t> chosen(ranked.begin(), ranked.begin() + highest);
  for (int64_t i = 0; i < count - highest; ++i) {
    chosen.push_back(ranked[highest + i * (size - highest) / (count - highest)]);
  }
  return chosen;
}

absl::StatusOr<ExplainedRows> ExplainRows(const RowChoice& choice, FeatureScan& scan,
                                          const Survey& survey, const RawColumns& columns,
                                          ShapleyMethod& method, ThreadPool& pool,
                                          const Progress& progress) {
  const int64_t count = choice.rows.size();
  const int64_t width = columns.size();
  // These two are in the table's order.
  std::vector<int64_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  CancellableSort(places, std::ranges::less(), [&](int64_t place) { return choice.rows[place]; });
  std::vector<int64_t> numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = choice.rows[places[i]];

  RowExplainer explainer(choice, survey, columns);
  std::vector<double> contributions;
  int64_t done = 0;
  const auto take = [&](const table::Rows& rows, const kernels::MatrixView& features) {
    const int64_t first = std::exchange(done, done + rows.size());
    contributions.resize(rows.size() * width);
    RETURN_IF_ERROR(method.Explain(features, std::span(numbers).subspan(first, rows.size()),
                                   contributions,
                                   progress.Part(1.0 * first / count, 1.0 * done / count)));
    return pool.ForEach(rows.blocks().size(), [&](int64_t block) -> absl::Status {
      CellTexts texts(rows.blocks()[block]);
      for (int64_t i = 0; i < rows.blocks()[block].size(); ++i) {
        const int64_t row = rows.start(block) + i;
        RETURN_IF_ERROR(explainer.Take(
            places[first + row], std::span(contributions).subspan(row * width, width), texts, i));
      }
      return absl::OkStatus();
    });
  };
  RETURN_IF_ERROR(scan.Run(numbers, width * sizeof(double), take));
  return std::move(explainer).Finish();
}

}  // namespace ballast::explain
