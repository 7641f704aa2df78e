#include "core/svm/newton/single_matrix.h"

#include <algorithm>
#include <optional>

#include "base/arithmetic.h"

namespace ballast::svm {

using kernels::MatrixView;

SingleMatrix::SingleMatrix(const kernels::SvmRows& rows, ThreadPool& pool) {
  const std::optional<MatrixView> given = rows.AsGiven();
  const int64_t columns = std::max<int64_t>(rows.columns(), 1);
  if (given && given->columns > 0 && (given->sparse() || !rows.may_be_sparse())) {
    view_ = *given;
    return;
  }
  if (rows.may_be_sparse()) {
    own_ = rows.Compress(pool);
  } else {
    own_.values.resize(rows.rows() * columns);
    pool.ForRanges(rows.rows(), CeilDiv(64 * kKiB, columns), [&](int64_t begin, int64_t end) {
      rows.Expand(begin, end, columns, &own_.values[begin * columns]);
    });
  }
  ViewOwn(rows.rows(), columns);
}

SingleMatrix::SingleMatrix(const MatrixView& from, std::span<const int32_t> rows) {
  if (from.sparse()) own_.starts.push_back(0);
  for (const int32_t row : rows) {
    ForEachValue(from, row, [&](int64_t column, double value) {
      if (from.sparse()) own_.columns.push_back(column);
      own_.values.push_back(value);
    });
    if (from.sparse()) own_.starts.push_back(own_.values.size());
  }
  ViewOwn(rows.size(), from.columns);
}

void SingleMatrix::ViewOwn(int64_t rows, int64_t columns) {
  view_ = own_.starts.empty()
              ? MatrixView::Dense(own_.values.data(), rows, columns)
              : MatrixView::Sparse(own_.values.data(), own_.columns.data(), own_.starts, columns);
}

}  // namespace ballast::svm
