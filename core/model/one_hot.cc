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

bool IsSparse(const table::Encoding& encoding) {
  const int64_t values = encoding.numeric_width() + std::ssize(encoding.categorical);
  return encoding.sparse || FeatureCount(encoding) > kDenseSpread * values;
}

// Lists the values of a row of the result.
template <typename T>
class RowReader {
 public:
  RowReader(const table::Encoding& encoding, const table::Features& features, const T* values)
      : numbers_(features.numbers.view()), values_(values), codes_(features.codes.data()) {
    for (const table::CategoricalColumn& column : encoding.categorical) {
      firsts_.push_back(first_number_);
      first_number_ += column.categories.size();
    }
  }

  int64_t rows() const { return numbers_.rows; }
  int64_t columns() const { return first_number_ + numbers_.columns; }

  // Calls visit(column, value) for each value that is not 0, by ascending column.
  template <typename Visit>
  void Read(int64_t row, Visit visit) const {
    for (size_t i = 0; i < firsts_.size(); ++i) {
      const int32_t code = codes_[row * firsts_.size() + i];
      if (code >= 0) visit(firsts_[i] + code, T{1});
    }
    const bool sparse = numbers_.sparse();
    const int64_t begin = sparse ? numbers_.row_starts[row] : row * numbers_.columns;
    const int64_t end = sparse ? numbers_.row_starts[row + 1] : begin + numbers_.columns;
    for (int64_t i = begin; i < end; ++i) {
      if (values_[i] == 0) continue;
      visit(first_number_ + (sparse ? numbers_.value_columns[i] : i - begin), values_[i]);
    }
  }

 private:
  const kernels::MatrixView numbers_;
  const T* const values_;
  const int32_t* const codes_;
  std::vector<int64_t> firsts_;  // The first column of each categorical one.
  int64_t first_number_ = 0;
};

template <typename T>
table::Matrix ToDense(const RowReader<T>& reader, int64_t grain, ThreadPool& pool) {
  Buffer<T> values(reader.rows() * reader.columns());
  pool.ForRanges(reader.rows(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      T* const out = values.data() + row * reader.columns();
      std::fill_n(out, reader.columns(), 0);
      reader.Read(row, [&](int64_t column, T value) { out[column] = value; });
    }
  });
  return {std::move(values), reader.rows(), reader.columns()};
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

int64_t FeatureCount(const table::Encoding& encoding) {
  int64_t count = encoding.numeric_width();
  for (const table::CategoricalColumn& column : encoding.categorical) {
    count += column.categories.size();
  }
  return count;
}

bool IsOneVector(const table::Encoding& encoding) {
  return encoding.categorical.empty() && encoding.numeric.size() == 1 &&
         encoding.numeric.front().is_vector;
}

int64_t FeatureBytesPerRow(const table::Encoding& encoding) {
  if (!IsSparse(encoding)) return FeatureCount(encoding) * sizeof(double);
  const int64_t numbers = encoding.sparse ? std::ssize(encoding.numeric) : encoding.numeric_width();
  return (numbers + std::ssize(encoding.categorical)) * (sizeof(double) + sizeof(int32_t));
}

table::Matrix OneHot(const table::Encoding& encoding, table::Features features, ThreadPool& pool) {
  if (encoding.categorical.empty()) return std::move(features.numbers);
  const kernels::MatrixView numbers = features.numbers.view();
  const int64_t categorical = encoding.categorical.size();
  const int64_t grain =
      table::RowsPerTask(categorical + numbers.stored_values() / (numbers.rows + 1));
  return numbers.Visit([&](const auto* values) {
    const RowReader reader(encoding, features, values);
    return IsSparse(encoding) ? ToSparse(reader, grain, pool) : ToDense(reader, grain, pool);
  });
}

}  // namespace ballast::model
