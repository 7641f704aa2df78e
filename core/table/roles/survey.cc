#include "core/table/roles/survey.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "arrow/record_batch.h"

#include "base/arithmetic.h"
#include "base/memory_tracker.h"
#include "base/status_macros.h"
#include "core/io/columns/tally.h"
#include "core/io/text/numbers.h"
#include "core/table/numbers.h"
#include "core/table/vocabulary.h"

namespace ballast::table {
namespace {

// The columns' lists of values share this much memory, within the bounds for each.
constexpr int64_t kSurveyBytes = 128 * kMiB;
constexpr int64_t kMostColumnBytes = 8 * kMiB;
constexpr int64_t kLeastColumnBytes = 64 * kKiB;
constexpr int64_t kBytesPerValue = 72;  // Beside its text.
// However long they are, a list has room for enough values to judge by.
constexpr int64_t kLeastValues = 64;

// A tally always fits, so the order of its later cells, which it does not keep, never matters.
static_assert(io::Tally::kMostCells * (kBytesPerValue + io::Tally::kMostCellBytes) <=
              kLeastColumnBytes);

// One column of one batch.
struct BatchSurvey {
  struct Value {
    std::string text;
    int64_t cells = 0;
    int64_t first_row = 0;
    int64_t cells_before = 0;  // In this batch, and not missing.
  };

  static absl::StatusOr<BatchSurvey> Of(const std::shared_ptr<arrow::Array>& array,
                                        int64_t first_row) {
    return Of(array, [first_row](int64_t i) { return std::pair(first_row + i, int64_t{1}); });
  }

  static absl::StatusOr<BatchSurvey> Of(const io::Tally& tally) {
    return Of(tally.cells,
              [&](int64_t i) { return std::pair(tally.first_rows[i], tally.counts[i]); });
  }

  // `rows_of(i)` gives the first of the rows that cell i stands for, and their number.
  static absl::StatusOr<BatchSurvey> Of(const std::shared_ptr<arrow::Array>& array,
                                        const std::invocable<int64_t> auto& rows_of) {
    ASSIGN_OR_RETURN(Cells cells, Cells::Of(array));
    BatchSurvey batch_survey = {.values = std::vector<Value>(cells.values.size())};
    for (int64_t i = 0; i < std::ssize(cells.codes); ++i) {
      if (cells.codes[i] == kMissing) continue;
      Value& value = batch_survey.values[cells.codes[i]];
      const auto [first_row, rows] = rows_of(i);
      if (value.cells == 0) {
        value.text = std::move(cells.values[cells.codes[i]]);
        value.first_row = first_row;
        value.cells_before = batch_survey.cells;
      }
      value.cells += rows;
      batch_survey.cells += rows;
    }
    for (const Value& value : batch_survey.values) {
      batch_survey.facts.Add(value.text, value.cells, value.first_row);
    }
    return batch_survey;
  }

  std::vector<Value> values;
  int64_t cells = 0;
  CellFacts facts;
};

// Adds up the surveys of one column, in row order.
class Total {
 public:
  explicit Total(int64_t bytes) : allowed_(bytes), room_(bytes) {}

  // A value is held twice, in the list and in its index, until the list is closed.
  int64_t held_bytes() const { return (allowed_ - room_) * (survey_.complete ? 2 : 1); }

  void Add(const BatchSurvey& batch_survey) {
    survey_.facts.Merge(batch_survey.facts);
    if (!survey_.complete) return;
    for (const BatchSurvey::Value& value : batch_survey.values) {
      const auto [place, is_new] = places_.try_emplace(value.text, survey_.distinct());
      if (is_new) {
        room_ -= kBytesPerValue + std::ssize(value.text);
        if (room_ < 0 && survey_.distinct() >= kLeastValues) return Close(value.cells_before);
        survey_.values.push_back({.text = value.text});
      }
      survey_.values[place->second].cells += value.cells;
    }
    survey_.listed_cells += batch_survey.cells;
  }

  ColumnSurvey Finish() && { return std::move(survey_); }

 private:
  void Close(int64_t more_cells) {
    survey_.complete = false;
    survey_.listed_cells += more_cells;
    for (ColumnSurvey::Value& value : survey_.values) value.cells = 0;
    places_ = {};
  }

  ColumnSurvey survey_;
  absl::flat_hash_map<std::string, int64_t> places_;
  int64_t allowed_;
  int64_t room_;
};

void AddNumber(std::string_view text, char decimal, CellFacts::Reading& reading) {
  // Whole numbers, the commonest by far, say nothing of a notation.
  if (!reading.fits || std::ranges::all_of(text, absl::ascii_isdigit)) return;
  reading.fits = io::ParseAmount(text, decimal).has_value();
  if (reading.fits) reading.amounts.Add(text, decimal);
}

void MergeReading(const CellFacts::Reading& later, CellFacts::Reading& reading) {
  reading.fits &= later.fits;
  reading.amounts.Merge(later.amounts);
}

}  // namespace

void CellFacts::Add(const std::string& value, int64_t count, int64_t row) {
  const CellForm form = FormOf(value);
  if (form == CellForm::kBlank) return;
  cells += count;
  shortest = std::min(shortest, value.size());
  longest = std::max(longest, value.size());
  all_date_text =
      all_date_text && (form == CellForm::kMissingMark || value == "NaT" || IsDateText(value));
  all_key_text = all_key_text && IsKeyText(value);
  if (IsTotalText(value)) {
    totals += count;
    total_row = row;
  }
  if (form > odd.form) odd = {.form = form, .row = row, .text = value};
  if (form == CellForm::kMissingMark) missing_marks += count;
  if (form == CellForm::kLocalNumber) local_numbers += count;
  if (form == CellForm::kLocalNumber || form == CellForm::kNumber) {
    const std::string_view text = absl::StripAsciiWhitespace(value);
    AddNumber(text, '.', point);
    AddNumber(text, ',', comma);
    marks.Add(text, form == CellForm::kNumber || io::ParseAmount(text, '.') ? '.' : ',', count);
  }
  if (form != CellForm::kNumber) return;
  const double number = ParseNumber(value).value_or(0);
  numbers += count;
  low = std::min(low, number);
  high = std::max(high, number);
  has_fractions |= number != std::trunc(number);
  has_leading_zeros |= io::HasLeadingZero(absl::StripAsciiWhitespace(value));
  if (IsDatePlaceholder(number)) return;
  dates += count;
  if (date_forms != 0) date_forms &= DateFormsOf(number);
}

void CellFacts::Merge(const CellFacts& later) {
  cells += later.cells;
  shortest = std::min(shortest, later.shortest);
  longest = std::max(longest, later.longest);
  all_date_text &= later.all_date_text;
  all_key_text &= later.all_key_text;
  totals += later.totals;
  total_row = std::max(total_row, later.total_row);
  numbers += later.numbers;
  low = std::min(low, later.low);
  high = std::max(high, later.high);
  has_fractions |= later.has_fractions;
  has_leading_zeros |= later.has_leading_zeros;
  dates += later.dates;
  date_forms &= later.date_forms;
  local_numbers += later.local_numbers;
  missing_marks += later.missing_marks;
  MergeReading(later.point, point);
  MergeReading(later.comma, comma);
  marks.Merge(later.marks);
  if (later.odd.form > odd.form) odd = later.odd;
}

absl::StatusOr<std::vector<ColumnSurvey>> SurveyColumns(const io::Source& source,
                                                        const std::vector<int>& columns,
                                                        const Progress& progress) {
  std::vector<ColumnSurvey> surveys;
  if (columns.empty()) return surveys;
  const int64_t bytes =
      std::clamp(kSurveyBytes / std::ssize(columns), kLeastColumnBytes, kMostColumnBytes);
  std::vector<Total> totals(columns.size(), Total(bytes));
  std::vector<int> scanned;
  std::vector<Total*> scanned_totals;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (const io::Tally* tally = io::FindTally(source, columns[i])) {
      ASSIGN_OR_RETURN(const BatchSurvey all, BatchSurvey::Of(*tally));
      totals[i].Add(all);
    } else {
      scanned.push_back(columns[i]);
      scanned_totals.push_back(&totals[i]);
    }
  }
  MemoryCharge memory;
  const auto count = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    std::vector<BatchSurvey> batch_surveys(scanned.size());
    for (size_t i = 0; i < batch_surveys.size(); ++i) {
      ASSIGN_OR_RETURN(batch_surveys[i], BatchSurvey::Of(batch.data->column(i), batch.first_row));
    }
    return [&scanned_totals, &memory, batch_surveys = std::move(batch_surveys)] {
      int64_t held_bytes = 0;
      for (size_t i = 0; i < batch_surveys.size(); ++i) {
        scanned_totals[i]->Add(batch_surveys[i]);
        held_bytes += scanned_totals[i]->held_bytes();
      }
      return memory.SetOrRefuse(held_bytes, "the distinct values of its columns",
                                "leave out the columns that are not needed");
    };
  };
  RETURN_IF_ERROR(scanned.empty() ? progress.Report(1)
                                  : source.Map({.columns = scanned, .progress = progress}, count));
  surveys.reserve(totals.size());
  for (Total& total : totals) surveys.push_back(std::move(total).Finish());
  return surveys;
}

}  // namespace ballast::table
