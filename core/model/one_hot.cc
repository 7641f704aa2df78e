#include "core/model/one_hot.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace ballast::model {
namespace {

// Rows stay dense until they are this many times as wide as the values that they can hold.
constexpr int64_t kDenseSpread = 8;

// A category is rare if it has fewer rows than both of these.
constexpr double kCommonRows = 10;
constexpr double kCommonShare = 0.01;

// The most features of a row that can be 1, apart from its numbers.
int64_t MostIndicators(const table::FeatureEncoding& encoding) {
  return std::ssize(encoding.categorical) + std::ssize(encoding.missing_features);
}

bool IsSparse(const table::FeatureEncoding& encoding) {
  const int64_t values = encoding.numeric_width() + MostIndicators(encoding);
  return encoding.sparse || FeatureCount(encoding) > kDenseSpread * values;
}

// Lists the values of a row of the result.
template <typename T>
class RowReader {
 public:
  RowReader(const table::FeatureEncoding& encoding, const table::Features& features,
            const T* values)
      : encoding_(encoding),
        features_(features),
        numbers_(features.numbers.view()),
        values_(values) {}

  int64_t rows() const { return numbers_.rows; }
  int64_t columns() const {
    return FeatureCount(encoding_) - encoding_.numeric_width() + numbers_.columns;
  }

  // Calls visit(column, value) for each value that is not 0, by ascending column.
  template <typename Visit>
  void Read(int64_t row, Visit visit) const {
    int64_t first = 0;
    const int32_t* code = features_.codes.data() + row * encoding_.categorical.size();
    for (const table::CategoricalColumn& column : encoding_.categorical) {
      if (const int32_t feature = FeatureOf(column, *code++); feature >= 0)
        visit(first + feature, T{1});
      first += column.feature_count();
    }
    const int64_t flags = encoding_.missing_features.size();
    for (int64_t i = 0; i < flags; ++i, ++first) {
      if (features_.is_missing[row * flags + i] != 0) visit(first, T{1});
    }
    const bool sparse = numbers_.sparse();
    const int64_t begin = sparse ? numbers_.row_starts[row] : row * numbers_.columns;
    const int64_t end = sparse ? numbers_.row_starts[row + 1] : begin + numbers_.columns;
    for (int64_t i = begin; i < end; ++i) {
      if (values_[i] == 0) continue;
      visit(first + (sparse ? numbers_.value_columns[i] : i - begin), values_[i]);
    }
  }

 private:
  const table::FeatureEncoding& encoding_;
  const table::Features& features_;
  const kernels::MatrixView numbers_;
  const T* const values_;
};

template <typename T>
table::Matrix ToDense(const RowReader<T>& reader, int64_t grain, ThreadPool& pool) {
  const int64_t columns = reader.columns();
  Buffer<T> values(reader.rows() * columns);
  pool.ForRanges(reader.rows(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      T* const out = values.data() + row * columns;
      std::fill_n(out, columns, 0);
      reader.Read(row, [&](int64_t column, T value) { out[column] = value; });
    }
  });
  return {std::move(values), reader.rows(), columns};
}

template <typename T>
table::Matrix ToSparse(const RowReader<T>& reader, int64_t grain, ThreadPool& pool) {
  Buffer<int64_t> starts(reader.rows() + 1, 0);
  pool.ForRanges(reader.rows(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      reader.Read(row, [&](int64_t /*column*/, T /*value*/) { ++starts[row + 1]; });
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<T> values(starts.back());
  Buffer<int32_t> columns(starts.back());
  pool.ForRanges(reader.rows(), grain, [&](int64_t begin, int64_t end) {
    int64_t next = starts[begin];
    for (int64_t row = begin; row < end; ++row) {
      reader.Read(row, [&](int64_t column, T value) {
        columns[next] = column;
        values[next++] = value;
      });
    }
  });
  return {std::move(values), std::move(columns), std::move(starts), reader.columns()};
}

}  // namespace

void PoolCategories(table::FittedEncoding& fitted) {
  Buffer<int32_t>& codes = fitted.features.codes;
  const size_t stride = fitted.encoding.categorical.size();
  const int64_t rows = fitted.features.numbers.rows();
  const auto is_rare = [&](int64_t count) {
    return count < std::min(kCommonRows, kCommonShare * rows);
  };
  for (size_t index = 0; index < stride; ++index) {
    table::CategoricalColumn& column = fitted.encoding.categorical[index];
    std::vector<int64_t> counts(column.categories.size());
    for (size_t i = index; i < codes.size(); i += stride) {
      if (codes[i] >= 0) ++counts[codes[i]];
    }
    column.missing_feature = !counts.empty() && std::reduce(counts.begin(), counts.end()) < rows;
    column.other_feature = std::ranges::count_if(counts, is_rare) > 1;
    if (!column.other_feature) continue;
    table::Vocabulary common;
    std::vector<int32_t> new_codes(counts.size(), table::kUnseen);
    for (size_t code = 0; code < counts.size(); ++code) {
      if (!is_rare(counts[code])) new_codes[code] = common.Add(column.categories[code]);
    }
    column.categories = std::move(common);
    for (size_t i = index; i < codes.size(); i += stride) {
      if (codes[i] >= 0) codes[i] = new_codes[codes[i]];
    }
  }
}

int32_t FeatureOf(const table::CategoricalColumn& column, int32_t code) {
  if (code == table::kUnseen && column.other_feature) return column.categories.size();
  if (code == table::kMissing && column.missing_feature) return column.feature_count() - 1;
  return code;
}

int64_t FeatureCount(const table::FeatureEncoding& encoding) {
  int64_t count = encoding.numeric_width() + std::ssize(encoding.missing_features);
  for (const table::CategoricalColumn& column : encoding.categorical)
    count += column.feature_count();
  return count;
}

bool IsOneVector(const table::FeatureEncoding& encoding) {
  return MostIndicators(encoding) == 0 && encoding.numeric.size() == 1 &&
         encoding.numeric.front().is_vector;
}

int64_t FeatureBytesPerRow(const table::FeatureEncoding& encoding) {
  if (!IsSparse(encoding)) return FeatureCount(encoding) * sizeof(double);
  const int64_t numbers = encoding.sparse ? std::ssize(encoding.numeric) : encoding.numeric_width();
  return (numbers + MostIndicators(encoding)) * (sizeof(double) + sizeof(int32_t));
}

table::Matrix OneHot(const table::FeatureEncoding& encoding, table::Features features,
                     ThreadPool& pool) {
  if (MostIndicators(encoding) == 0) return std::move(features.numbers);
  const kernels::MatrixView numbers = features.numbers.view();
  const int64_t grain =
      table::RowsPerTask(MostIndicators(encoding) + numbers.stored_values() / (numbers.rows + 1));
  return numbers.Visit([&](const auto* values) {
    const RowReader reader(encoding, features, values);
    return IsSparse(encoding) ? ToSparse(reader, grain, pool) : ToDense(reader, grain, pool);
  });
}

}  // namespace ballast::model
