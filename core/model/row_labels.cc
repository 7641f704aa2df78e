#include "core/model/row_labels.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "arrow/array/builder_binary.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/io/arrow_status.h"

namespace ballast::model {

absl::StatusOr<RowLabels> ReadRowLabels(const table::LabelSets& sets, const table::Rows& rows,
                                        ThreadPool& pool) {
  ASSIGN_OR_RETURN(const table::LabelMatrix matrix, sets.Of(rows, pool));
  RowLabels read = {Buffer<uint8_t>(rows.size() * sets.size(), 0), Buffer<int32_t>(rows.size())};
  for (int64_t row = 0; row < rows.size(); ++row) {
    read.presence[row] = matrix.labelled[row] ? 0 : table::kMissing;
    for (const int32_t label : matrix.Of(row)) read.labels[row * sets.size() + label] = 1;
  }
  return read;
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
