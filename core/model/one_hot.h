#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "core/table/encoding.h"
#include "core/table/matrix.h"

namespace ballast::model {

// The columns of what OneHot returns.
int64_t FeatureCount(const table::Encoding& encoding);

// Whether the features are the elements of one vector column, as in LIBSVM text.
bool IsOneVector(const table::Encoding& encoding);

// The most that a row of OneHot's result takes, apart from the elements of sparse vectors, which
// take as much as they did in the table.
int64_t FeatureBytesPerRow(const table::Encoding& encoding);

// The rows as a machine sees them: a column for each category, then the numbers. A missing or
// unseen category sets no column. The matrix is sparse if the numbers are, or if the categories are
// so many that it would be nearly all zeros.
table::Matrix OneHot(const table::Encoding& encoding, table::Features features, ThreadPool& pool);

}  // namespace ballast::model
