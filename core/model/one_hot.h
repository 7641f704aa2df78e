#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"

namespace ballast::model {

// Takes an encoding and the features of the rows that it was fitted on. Merges each column's rare
// categories into one feature, and gives a feature to its missing cells. A category is rare if it
// has under 10 rows and under 1% of the rows.
void PoolCategories(table::FittedEncoding& fitted);

// Returns which of the column's features a cell with that code sets, or a negative number for none.
int32_t FeatureOf(const table::CategoricalColumn& column, int32_t code);

// Returns the number of columns in the result of OneHot.
int64_t FeatureCount(const table::FeatureEncoding& encoding);

// Returns whether the features are the elements of one vector column, as in LIBSVM text.
bool IsOneVector(const table::FeatureEncoding& encoding);

// Returns the most bytes that a row of OneHot's result takes. This leaves out the elements of
// sparse vectors, which take as much as they did in the table.
int64_t FeatureBytesPerRow(const table::FeatureEncoding& encoding);

// Returns the rows as a machine sees them: the features of each categorical column, the is-missing
// features of the numbers, and then the numbers. The matrix is sparse if the numbers are, or if the
// categories are so many that it would be nearly all zeros.
table::Matrix OneHot(const table::FeatureEncoding& encoding, table::Features features,
                     ThreadPool& pool);

}  // namespace ballast::model
