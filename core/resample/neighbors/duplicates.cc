#include "core/resample/neighbors/duplicates.h"

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/status_macros.h"

namespace ballast::resample {
namespace {

template <typename T>
void AppendBytes(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// Bytes that are equal for equal points, whatever the precision of the sets that hold them.
std::string Contents(const PointSet& points, int64_t row) {
  std::string bytes;
  if (!points.groups.empty()) AppendBytes(points.groups[row], bytes);
  for (int c = 0; c < points.code_columns; ++c) {
    AppendBytes(points.codes[row * points.code_columns + c], bytes);
  }
  const kernels::MatrixView numbers = points.values.view();
  const int64_t begin = numbers.sparse() ? numbers.row_starts[row] : row * numbers.columns;
  const int64_t end = numbers.sparse() ? numbers.row_starts[row + 1] : begin + numbers.columns;
  numbers.Visit([&](const auto* values) {
    for (int64_t i = begin; i < end; ++i) {
      if (values[i] == 0) continue;
      AppendBytes<int32_t>(numbers.sparse() ? numbers.value_columns[i] : i - begin, bytes);
      AppendBytes<double>(values[i], bytes);
    }
  });
  return bytes;
}

}  // namespace

absl::StatusOr<std::vector<Copies>> CountCopies(const JobContext& job, const Parents& parents,
                                                const Members& wanted) {
  // The distinct points are numbered, and counted in all and by class.
  absl::flat_hash_map<std::string, int64_t> numbers;
  std::vector<int64_t> number_of;
  for (const int64_t parent : wanted) {
    const int64_t next = numbers.size();
    number_of.push_back(numbers.try_emplace(Contents(parents.points, parent), next).first->second);
  }
  std::vector<int64_t> totals(numbers.size());
  absl::flat_hash_map<std::pair<int64_t, int32_t>, int64_t> by_class;

  const auto count = [&](const io::Batch& batch) -> absl::Status {
    ASSIGN_OR_RETURN(table::Block block,
                     job.class_counts.LabelledOnly({batch.data, batch.first_row}));
    if (block.size() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Buffer<int32_t> classes, job.class_counts.classes.Of(block));
    table::Rows rows(job.source.schema());
    rows.Append(std::move(block));
    ASSIGN_OR_RETURN(const PointSet points, parents.space.Place(job, rows));
    for (int64_t row = 0; row < points.size(); ++row) {
      const auto found = numbers.find(Contents(points, row));
      if (found == numbers.end()) continue;
      ++totals[found->second];
      ++by_class[{found->second, classes[row]}];
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(job.source.Scan({.progress = job.runtime.BeginPhase(Phase::kRead)}, count));

  std::vector<Copies> copies(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    copies[i] = {totals[number_of[i]], by_class[{number_of[i], parents.classes[wanted[i]]}]};
  }
  return copies;
}

}  // namespace ballast::resample
