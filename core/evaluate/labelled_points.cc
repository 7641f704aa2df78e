#include "core/evaluate/labelled_points.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/table/classes.h"
#include "core/table/features/extract.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/numbers.h"
#include "core/table/vocabulary.h"

namespace ballast::evaluate {
namespace {

using kernels::MatrixView;

// Sparse rows with no more columns than this are searched as dense ones, which is faster.
constexpr int64_t kMaxDensifiedColumns = 32;

// Writes a code for each cell of the column to every `stride`th place, and returns their values.
absl::StatusOr<table::Vocabulary> ReadCodes(const table::Rows& rows, int column, int32_t* codes,
                                            int64_t stride) {
  table::Vocabulary values;
  int64_t row = 0;
  for (const table::Block& block : rows.blocks()) {
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(block.batch->column(column)));
    std::vector<int32_t> known(cells.values.size());
    for (size_t i = 0; i < known.size(); ++i) known[i] = values.Add(cells.values[i]);
    for (const int32_t code : cells.codes) {
      codes[row++ * stride] = code == table::kMissing ? code : known[code];
    }
  }
  return values;
}

// None if the label has too many values to be classes.
absl::StatusOr<std::vector<ClassPoints>> SplitByLabel(const table::Rows& rows, int label) {
  Buffer<int32_t> codes(rows.size());
  ASSIGN_OR_RETURN(const table::Vocabulary names, ReadCodes(rows, label, codes.data(), 1));
  std::vector<ClassPoints> classes;
  if (names.size() > table::kMaxClasses) return classes;
  for (const std::string& name : names.values()) classes.push_back({.name = name});
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (codes[row] != table::kMissing) classes[codes[row]].rows.push_back(row);
  }
  return classes;
}

// Cuts a label of numbers into thirds. Equal values stay together, so a third may be left out.
std::vector<ClassPoints> SplitByRange(std::span<const double> values) {
  std::vector<double> sorted;
  std::ranges::copy_if(values, std::back_inserter(sorted), [](double x) { return !std::isnan(x); });
  if (sorted.empty()) return {};
  CancellableSort(sorted);
  const double low = sorted[sorted.size() / 3];
  const double high = sorted[2 * sorted.size() / 3];
  std::vector<ClassPoints> ranges = {{.name = "low"}, {.name = "middle"}, {.name = "high"}};
  for (int64_t row = 0; row < std::ssize(values); ++row) {
    const double value = values[row];
    if (!std::isnan(value)) ranges[value < low ? 0 : value > high ? 2 : 1].rows.push_back(row);
  }
  std::erase_if(ranges, [](const ClassPoints& range) { return range.rows.empty(); });
  return ranges;
}

// The codes of the categorical columns, row-major. They are hashes of the values, so that they do
// not depend on the order of the rows.
absl::StatusOr<Buffer<int32_t>> CategoriesOf(const table::Rows& rows,
                                             std::span<const table::Role> roles, ThreadPool& pool) {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(roles); ++column) {
    if (roles[column] == table::Role::kCategorical) columns.push_back(column);
  }
  Buffer<int32_t> codes(rows.size() * columns.size());
  RETURN_IF_ERROR(pool.ForEach(std::ssize(columns), [&](int64_t i) -> absl::Status {
    ASSIGN_OR_RETURN(const table::Vocabulary values,
                     ReadCodes(rows, columns[i], codes.data() + i, std::ssize(columns)));
    std::vector<int32_t> hashes;
    for (const std::string& value : values.values()) {
      hashes.push_back(static_cast<uint32_t>(std::hash<std::string>()(value)) >> 1);
    }
    for (size_t cell = i; cell < codes.size(); cell += columns.size()) {
      if (codes[cell] != table::kMissing) codes[cell] = hashes[codes[cell]];
    }
    return absl::OkStatus();
  }));
  return codes;
}

// The numeric columns, with NaN for missing cells.
absl::StatusOr<table::Matrix> NumbersOf(const table::Rows& rows, std::span<const table::Role> roles,
                                        ThreadPool& pool) {
  table::FeatureEncoding encoding;
  for (int column = 0; column < std::ssize(roles); ++column) {
    if (roles[column] != table::Role::kNumeric) continue;
    table::NumericColumn& numeric = encoding.numeric.emplace_back();
    numeric.column = column;
    numeric.is_vector = table::KindOf(*rows.schema().field(column)->type()) == table::Kind::kVector;
    if (numeric.is_vector) {
      ASSIGN_OR_RETURN(numeric.width, table::VectorSize(rows, column));
    }
  }
  encoding.sparse =
      encoding.numeric_width() > kMaxDensifiedColumns && table::HasSparseVectors(rows, roles);
  ASSIGN_OR_RETURN(table::Features features, table::ExtractNumbers(encoding, rows, pool));
  return std::move(features.numbers);
}

std::string BytesOf(const MatrixView& numbers, int64_t row) {
  const MatrixView one = numbers.Slice(row, row + 1);
  const int64_t first = one.sparse() ? one.row_starts[0] : 0;
  std::string bytes(static_cast<const char*>(one.values) + first * one.value_bytes(),
                    one.stored_values() * one.value_bytes());
  if (one.sparse()) {
    bytes.append(reinterpret_cast<const char*>(one.value_columns + first),
                 one.stored_values() * sizeof(int32_t));
  }
  return bytes;
}

}  // namespace

std::vector<int64_t> DistinctByHash(const kernels::Points& points, std::span<const int64_t> rows,
                                    ThreadPool& pool) {
  std::vector<std::pair<size_t, int64_t>> hashes(rows.size());
  const int64_t grain = table::RowsPerTask(points.values.columns);
  pool.ForRanges(std::ssize(rows), grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::string bytes = BytesOf(points.values, rows[i]);
      bytes.append(reinterpret_cast<const char*>(points.codes + rows[i] * points.code_columns),
                   points.code_columns * sizeof(int32_t));
      hashes[i] = {std::hash<std::string>()(bytes), rows[i]};
    }
  });
  CancellableSort(hashes);
  std::vector<int64_t> distinct;
  for (size_t i = 0; i < hashes.size(); ++i) {
    if (i == 0 || hashes[i].first != hashes[i - 1].first) distinct.push_back(hashes[i].second);
  }
  return distinct;
}

absl::StatusOr<LabelledPoints> ReadPoints(const table::Rows& rows,
                                          std::span<const table::Role> roles, ThreadPool& pool,
                                          LabelKind kind) {
  LabelledPoints read;
  const auto label = std::ranges::find(roles, table::Role::kLabel);
  if (label == roles.end()) return read;
  if (kind == LabelKind::kNumber) {
    ASSIGN_OR_RETURN(read.labels, table::ReadNumbers(rows, label - roles.begin()));
    read.classes = SplitByRange(read.labels);
  } else {
    ASSIGN_OR_RETURN(read.classes, SplitByLabel(rows, label - roles.begin()));
  }
  if (read.classes.empty()) return read;
  ASSIGN_OR_RETURN(read.numbers, NumbersOf(rows, roles, pool));
  if (read.numbers.columns() < 2) return LabelledPoints();
  ASSIGN_OR_RETURN(read.codes, CategoriesOf(rows, roles, pool));
  read.code_columns = read.codes.size() / rows.size();
  return read;
}

std::vector<int64_t> SortByContent(LabelledPoints& read, ThreadPool& pool) {
  std::ranges::sort(read.classes, {}, &ClassPoints::name);
  std::vector<int64_t> order;
  for (ClassPoints& one : read.classes) {
    const std::vector<int64_t> distinct = DistinctByHash(read.points(), one.rows, pool);
    one.rows.resize(distinct.size());
    std::iota(one.rows.begin(), one.rows.end(), std::ssize(order));
    order.insert(order.end(), distinct.begin(), distinct.end());
  }
  Buffer<int32_t> codes(order.size() * read.code_columns);
  for (size_t i = 0; i < order.size(); ++i) {
    std::copy_n(read.codes.data() + order[i] * read.code_columns, read.code_columns,
                codes.data() + i * read.code_columns);
  }
  read.codes = std::move(codes);
  read.numbers = table::Matrix::Take(read.numbers.view(), order, pool);
  return order;
}

std::vector<int64_t> SampleDistinct(const MatrixView& numbers, std::vector<int64_t> rows,
                                    int64_t count) {
  constexpr int64_t kDrawsPerRow = 16;
  std::mt19937_64 random(rows.size());
  std::set<std::string> seen;
  std::vector<int64_t> sample;
  for (int64_t draws = 0;
       draws < count * kDrawsPerRow && !rows.empty() && std::ssize(sample) < count; ++draws) {
    std::swap(rows[random() % rows.size()], rows.back());
    if (seen.insert(BytesOf(numbers, rows.back())).second) sample.push_back(rows.back());
    rows.pop_back();
  }
  return sample;
}

}  // namespace ballast::evaluate
