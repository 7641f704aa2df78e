// These functions turn the rows of a table into features. An encoding is fitted on some rows, and
// can then be applied to any others. Messages count rows from 1.

#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/table/columns.h"
#include "core/table/features/matrix.h"
#include "core/table/features/missing.h"
#include "core/table/features/statistics.h"
#include "core/table/rows.h"
#include "core/table/value_matcher.h"
#include "core/table/vocabulary.h"

namespace ballast::table {

// This is the most columns that a matrix of features may have.
inline constexpr int64_t kMaxFeatures = std::numeric_limits<int32_t>::max();
absl::Status TooManyFeatures(int64_t features);

// Sparse rows are divided but not shifted, which keeps their zeros and gives the same distances.
enum class Scaling {
  kNone,
  kStandard,  // Features get mean 0 and standard deviation 1.
  kMinMax,    // Features are mapped to the range from 0 to 1.
};

// Describes a column of numbers or of vectors. Such columns lie side by side in the matrix of
// numbers.
struct NumericColumn {
  int column = 0;  // This is its index in the table.
  bool is_vector = false;
  int64_t width = 1;  // It fills this many columns of the matrix.
};

struct CategoricalColumn {
  // Returns the number of features that the column has in a model. Its categories come first, then
  // any feature for other values, and then any feature for missing cells.
  int64_t feature_count() const { return categories.size() + other_feature + missing_feature; }

  int column = 0;  // This is its index in the table.
  Vocabulary categories;
  bool other_feature = false;    // If true, the values that are not listed share a feature.
  bool missing_feature = false;  // If true, missing cells have a feature.
};

// Describes what is done to one column of the matrix: x becomes ((missing ? fill : x) - offset) /
// divisor.
struct Adjustment {
  int32_t column = 0;
  double fill = 0;
  double offset = 0;  // This is 0 in a sparse matrix.
  double divisor = 1;
};

struct FeatureEncoding {
  // Returns the width that the matrix of numbers had when it was fitted.
  int64_t numeric_width() const;

  std::vector<NumericColumn> numeric;
  std::vector<CategoricalColumn> categorical;
  // If true, the matrix of numbers is CSR. That is so if any fitted row held a sparse vector.
  bool sparse = false;
  // These are in ascending order of column. Every column of a dense matrix has one. In a sparse
  // matrix, a column without one is left unchanged.
  std::vector<Adjustment> adjustments;
  // These columns of the matrix of numbers also have an is-missing feature. They are in ascending
  // order.
  std::vector<int32_t> missing_features;
};

struct Features {
  // The numbers are finite, and are float32 if that is lossless. In a sparse matrix, a null vector
  // is all zeros.
  Matrix numbers;
  // This is a row-major matrix of rows x categorical columns. Each entry is the index of a
  // category, kMissing or kUnseen.
  Buffer<int32_t> codes;
  // This is a row-major matrix of rows x the encoding's missing_features. An entry is 1 if that
  // number was missing.
  Buffer<uint8_t> is_missing;
  // This lists only the columns that have missing cells, with the numeric ones first.
  std::vector<MissingCells> missing;
};

struct EncodingOptions {
  Scaling scaling = Scaling::kNone;
  // kWhereMissing is faster, for an encoding that will be applied to no other rows.
  Medians medians = Medians::kAll;
  // If true, each number that is missing in some rows, but not in all, gets an is-missing feature.
  bool missing_features = false;
};

struct FittedEncoding {
  FeatureEncoding encoding;
  Features features;  // These are the features of the fitted rows.
};

// Fits an encoding of the numeric and categorical columns on `rows`, and applies it to them.
// An infinity, or a vector of another length than the rest, is an error naming row and column.
absl::StatusOr<FittedEncoding> FitEncoding(const Rows& rows, std::span<const Role> roles,
                                           const EncodingOptions& options, ThreadPool& pool);

// Applies an encoding to rows that have its columns at the same indices, with the same errors. The
// types may differ from those fitted on. Rows of another table need `matchers`, one for each
// categorical column. It is thread-safe.
absl::StatusOr<Features> Encode(const FeatureEncoding& encoding, const Rows& rows, ThreadPool& pool,
                                std::span<const ValueMatcher> matchers = {});

// Counts the features' vectors by how they are stored.
struct VectorCounts {
  int64_t sparse = 0;
  int64_t dense = 0;
};
VectorCounts CountVectors(const Rows& rows, std::span<const Role> roles);

// Returns whether an encoding that is fitted on these rows is sparse.
inline bool HasSparseVectors(const Rows& rows, std::span<const Role> roles) {
  return CountVectors(rows, roles).sparse > 0;
}

}  // namespace ballast::table
