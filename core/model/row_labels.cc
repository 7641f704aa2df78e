#include "core/model/row_labels.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "arrow/array/builder_binary.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/io/arrow_status.h"

namespace ballast::model {
namespace {

RowLabels ToRowLabels(const table::LabelMatrix& matrix, int label_count) {
  RowLabels read = {Buffer<uint8_t>(matrix.rows() * label_count, 0),
                    Buffer<int32_t>(matrix.rows())};
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    read.presence[row] = matrix.labelled[row] ? 0 : table::kMissing;
    for (const int32_t label : matrix.Of(row)) read.labels[row * label_count + label] = 1;
  }
  return read;
}

}  // namespace

absl::StatusOr<RowLabels> ReadRowLabels(const table::LabelSets& sets, const table::Rows& rows,
                                        ThreadPool& pool) {
  ASSIGN_OR_RETURN(const table::LabelMatrix matrix, sets.Of(rows, pool));
  return ToRowLabels(matrix, sets.size());
}

absl::StatusOr<RowLabels> ReadUsableRowLabels(const table::LabelSets& sets,
                                              const table::Rows& rows) {
  table::LabelMatrix matrix;
  for (const table::Block& block : rows.blocks()) {
    // The runs of rows shrink where they fail to be read, and grow elsewhere.
    for (int64_t first = 0, length = block.size(); first < block.size();) {
      RETURN_IF_ERROR(CheckCancelled());
      const table::Block run = {.batch = block.batch->Slice(first, length)};
      const absl::StatusOr<table::LabelMatrix> read = sets.Of(run);
      if (!read.ok() && run.size() > 1) {
        length = run.size() / 2;
        continue;
      }
      matrix.Append(read.value_or(table::LabelMatrix{.starts = {0, 0}, .labelled = {false}}));
      first += run.size();
      length = read.ok() ? 2 * run.size() : 1;
    }
  }
  return ToRowLabels(matrix, sets.size());
}

std::vector<int64_t> CountRowLabels(std::span<const uint8_t> labels, int label_count) {
  std::vector<int64_t> counts(label_count);
  for (size_t first = 0; first < labels.size(); first += label_count) {
    for (int label = 0; label < label_count; ++label) counts[label] += labels[first + label];
  }
  return counts;
}

std::vector<int32_t> RarestLabels(std::span<const uint8_t> labels, int label_count) {
  std::vector<int64_t> counts = CountRowLabels(labels, label_count);
  counts.push_back(std::numeric_limits<int64_t>::max());
  std::vector<int32_t> rarest(labels.size() / label_count, label_count);
  for (size_t row = 0; row < rarest.size(); ++row) {
    for (int32_t label = 0; label < label_count; ++label) {
      const bool is_rarer = counts[label] < counts[rarest[row]];
      if (is_rarer && labels[row * label_count + label] != 0) rarest[row] = label;
    }
  }
  return rarest;
}

absl::Status RefuseSyntheticLabelRows(const table::LabelSets& sets, const table::Rows& rows,
                                      std::vector<table::Role> roles, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const RowLabels read, ReadRowLabels(sets, rows, pool));
  const std::vector<int32_t> rarest = RarestLabels(read.labels, sets.size());
  const int column = sets.columns.front();
  const auto field = arrow::field(rows.schema().field(column)->name(), arrow::utf8());
  ASSIGN_OR_RETURN(auto schema, io::FromArrow(rows.schema().SetField(column, field)));
  table::Rows by_rarest(std::move(schema));
  for (table::Block block : rows.blocks()) {
    arrow::StringBuilder classes;
    for (const int32_t label : std::span(rarest).subspan(by_rarest.size(), block.size())) {
      RETURN_IF_ERROR(
          io::FromArrow(classes.Append(label < sets.size() ? sets.names[label] : "(none)")));
    }
    ASSIGN_OR_RETURN(const auto cells, io::FromArrow(classes.Finish()));
    ASSIGN_OR_RETURN(block.batch, io::FromArrow(block.batch->SetColumn(column, field, cells)));
    by_rarest.Append(std::move(block));
  }
  std::ranges::replace(roles, table::Role::kLabel, table::Role::kCarried);
  roles[column] = table::Role::kLabel;
  return evaluate::RefuseSyntheticRows(by_rarest, roles, pool);
}

}  // namespace ballast::model
