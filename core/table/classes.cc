#include "core/table/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/tally.h"
#include "core/io/source.h"
#include "core/table/messages.h"
#include "core/table/numbers.h"
#include "core/table/value_matcher.h"

namespace ballast::table {
namespace {

// A label with this many values or fewer is never taken for a measurement.
constexpr int kFewClasses = 50;
// For CheckGrowth. Training takes no more classes than these.
constexpr int kManyClasses = 1000;
constexpr int64_t kTinyClassRows = 5;
constexpr double kGreatGrowth = 10;

// The labels of one batch.
struct BatchLabels {
  // Each label stands for one row, unless `rows` says for how many.
  static absl::StatusOr<BatchLabels> Of(const std::shared_ptr<arrow::Array>& labels,
                                        std::span<const int64_t> rows = {}) {
    ASSIGN_OR_RETURN(Cells cells, Cells::Of(labels));
    BatchLabels batch_labels = {.counts = std::vector<int64_t>(cells.values.size())};
    for (size_t i = 0; i < cells.codes.size(); ++i) {
      const int32_t code = cells.codes[i];
      (code == kMissing ? batch_labels.missing : batch_labels.counts[code]) +=
          rows.empty() ? 1 : rows[i];
    }
    batch_labels.names = std::move(cells.values);
    return batch_labels;
  }

  std::vector<std::string> names;
  std::vector<int64_t> counts;
  int64_t missing = 0;
};

absl::Status NotClasses(const arrow::Schema& schema, int label, std::string_view reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("the label column ", Quoted(schema.field(label)->name()), " has ", reason,
                   ", so it looks like a measurement or an identifier rather than classes; choose "
                   "another column with `label`, or bin this one"));
}

absl::Status AddLabels(const BatchLabels& batch_labels, const arrow::Schema& schema,
                       Classes& classes) {
  for (size_t i = 0; i < batch_labels.names.size(); ++i) {
    const int32_t code = classes.names.Add(batch_labels.names[i]);
    if (code == kMaxClasses) {
      return NotClasses(schema, classes.column,
                        absl::StrCat("more than ", kMaxClasses, " distinct values"));
    }
    classes.counts.resize(classes.size());
    classes.counts[code] += batch_labels.counts[i];
  }
  classes.unlabelled += batch_labels.missing;
  return absl::OkStatus();
}

bool IsFraction(const std::string& name) {
  const std::optional<double> number = ParseNumber(name);
  return number && *number != std::trunc(*number);
}

absl::Status CheckDiscrete(const Classes& classes, const arrow::Schema& schema, int64_t rows) {
  const int64_t size = classes.size();
  const int64_t labelled = rows - classes.unlabelled;
  const int64_t fractions = std::ranges::count_if(classes.names.values(), IsFraction);
  if (size <= kFewClasses || (2 * fractions <= size && 2 * size <= labelled)) {
    return absl::OkStatus();
  }
  return NotClasses(schema, classes.column,
                    absl::StrCat(size, " distinct values in ", labelled, " rows, such as ",
                                 Quoted(classes.names[0])));
}

absl::StatusOr<Buffer<int32_t>> EncodeLabels(const Classes& classes,
                                             const std::shared_ptr<arrow::Array>& labels) {
  ASSIGN_OR_RETURN(const Cells cells, Cells::Of(labels));
  Buffer<int32_t> codes(labels->length());
  classes.names.Encode(cells, codes.data());
  return codes;
}

// Some rows of a batch, which has only the label if the source is records.
absl::StatusOr<Block> WholeRows(const io::Source& source, const io::Batch& batch,
                                std::vector<int32_t> positions) {
  Block block = {.batch = batch.data, .first_row = batch.first_row};
  if (!source.is_records()) return block.Take(positions);
  ASSIGN_OR_RETURN(block.batch, source.Decode(batch, positions));
  block.offsets = std::move(positions);
  return block;
}

}  // namespace

absl::StatusOr<int32_t> Classes::Find(std::string_view name) const {
  const int32_t code = ValueMatcher(names, {}).Find(name);
  if (code >= 0) return code;
  // An option is text, so it can name other bytes only as messages show them.
  for (int32_t shown = 0; shown < size(); ++shown) {
    if (Printable(names[shown]) == name) return shown;
  }
  return absl::InvalidArgumentError(absl::StrCat("no class is called exactly ", Quoted(name),
                                                 "; the classes are ", ListOf(names.values())));
}

absl::StatusOr<Buffer<int32_t>> Classes::Of(const Block& block) const {
  return EncodeLabels(*this, block.batch->column(column));
}

absl::StatusOr<Buffer<int32_t>> Classes::Of(const Rows& rows, ThreadPool& pool) const {
  Buffer<int32_t> codes(rows.size());
  RETURN_IF_ERROR(pool.ForEach(rows.blocks().size(), [&](int64_t b) -> absl::Status {
    ASSIGN_OR_RETURN(const Buffer<int32_t> part, Of(rows.blocks()[b]));
    std::ranges::copy(part, codes.begin() + rows.start(b));
    return absl::OkStatus();
  }));
  return codes;
}

absl::StatusOr<Classes> CountClasses(const io::Source& source, int label,
                                     const Progress& progress) {
  const arrow::Schema& schema = *source.schema();
  Classes classes = {.column = label};
  const auto count = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    ASSIGN_OR_RETURN(BatchLabels batch_labels, BatchLabels::Of(batch.data->column(0)));
    return [&, batch_labels = std::move(batch_labels)] {
      return AddLabels(batch_labels, schema, classes);
    };
  };
  if (const io::Tally* tally = io::FindTally(source, label)) {
    ASSIGN_OR_RETURN(const BatchLabels all, BatchLabels::Of(tally->cells, tally->counts));
    RETURN_IF_ERROR(AddLabels(all, schema, classes));
    RETURN_IF_ERROR(progress.Report(1));
  } else {
    RETURN_IF_ERROR(source.Map({.columns = std::vector{label}, .progress = progress}, count));
  }
  RETURN_IF_ERROR(CheckDiscrete(classes, schema, source.rows()));
  return classes;
}

absl::StatusOr<Classes> CountClasses(const Rows& rows, int label, ThreadPool& pool) {
  std::vector<BatchLabels> tallies(rows.blocks().size());
  RETURN_IF_ERROR(pool.ForEach(tallies.size(), [&](int64_t b) -> absl::Status {
    ASSIGN_OR_RETURN(tallies[b], BatchLabels::Of(rows.blocks()[b].batch->column(label)));
    return absl::OkStatus();
  }));
  Classes classes = {.column = label};
  for (const BatchLabels& batch_labels : tallies)
    RETURN_IF_ERROR(AddLabels(batch_labels, rows.schema(), classes));
  RETURN_IF_ERROR(CheckDiscrete(classes, rows.schema(), rows.size()));
  return classes;
}

absl::Status CheckGrowth(const Classes& classes, const arrow::Schema& schema, double added_rows) {
  const int64_t labelled = std::reduce(classes.counts.begin(), classes.counts.end());
  if (classes.size() <= kFewClasses || added_rows <= kGreatGrowth * labelled) {
    return absl::OkStatus();
  }
  const int64_t tiny =
      std::ranges::count_if(classes.counts, [](int64_t rows) { return rows <= kTinyClassRows; });
  if (classes.size() <= kManyClasses && 2 * tiny <= classes.size()) return absl::OkStatus();
  return NotClasses(
      schema, classes.column,
      absl::StrCat(classes.size(), " distinct values, and oversampling them would add ",
                   absl::StrFormat("%.0f", added_rows), " rows to ", labelled));
}

absl::Status SourceChanged(const io::Source& source) {
  return absl::FailedPreconditionError(absl::StrCat(
      source.name(), " changed while it was being read; run the job again once it is complete"));
}

absl::StatusOr<LabelledRows> CollectClasses(const io::Source& source, const Classes& classes,
                                            const std::vector<bool>& wanted, int64_t memory_limit,
                                            const Progress& progress, const io::Scan& shared) {
  LabelledRows collected = {.rows = Rows(source.schema())};
  int64_t wanted_rows = 0;
  for (int c = 0; c < classes.size(); ++c) wanted_rows += wanted[c] ? classes.counts[c] : 0;
  const auto pick = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    ASSIGN_OR_RETURN(
        Buffer<int32_t> codes,
        EncodeLabels(classes, batch.data->column(source.is_records() ? 0 : classes.column)));
    std::vector<int32_t> positions;
    for (int32_t i = 0; i < std::ssize(codes); ++i) {
      if (codes[i] == kUnseen) return SourceChanged(source);
      if (codes[i] == kMissing || !wanted[codes[i]]) continue;
      codes[positions.size()] = codes[i];
      positions.push_back(i);
    }
    if (positions.empty()) return Pipeline::Step();
    codes.resize(positions.size());
    ASSIGN_OR_RETURN(Block picked, WholeRows(source, batch, std::move(positions)));
    return [&, picked = std::move(picked), codes = std::move(codes)]() mutable {
      collected.rows.Append(std::move(picked));
      collected.classes.insert(collected.classes.end(), codes.begin(), codes.end());
      return collected.rows.CheckMemory(memory_limit, wanted_rows);
    };
  };
  io::ScanOptions scan = {.progress = progress};
  if (source.is_records()) scan.columns = std::vector{classes.column};
  RETURN_IF_ERROR(shared ? shared(scan, pick) : source.Map(scan, pick));

  std::vector<int64_t> counts(classes.size());
  for (const int32_t code : collected.classes) ++counts[code];
  for (int c = 0; c < classes.size(); ++c) {
    if (wanted[c] && counts[c] != classes.counts[c]) return SourceChanged(source);
  }
  return collected;
}

}  // namespace ballast::table
