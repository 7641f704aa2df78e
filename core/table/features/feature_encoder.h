// From rows of a table to features. An encoding is fitted on some rows, and can then be applied to
// any others. Messages count rows from 1.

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

// The most columns that a matrix of features may have.
inline constexpr int64_t kMaxFeatures = std::numeric_limits<int32_t>::max();
absl::Status TooManyFeatures(int64_t features);

// Sparse rows are divided but not shifted, which keeps their zeros and gives the same distances.
enum class Scaling {
  kNone,
  kStandard,  // To mean 0 and standard deviation 1.
  kMinMax,    // To the range from 0 to 1.
};

// A column of numbers or of vectors. These lie side by side in the matrix of numbers.
struct NumericColumn {
  int column = 0;  // In the table.
  bool is_vector = false;
  int64_t width = 1;  // The columns of the matrix that it fills.
};

struct CategoricalColumn {
  // The features that it has in a model: its categories, and then those of the last two members.
  int64_t feature_count() const { return categories.size() + other_feature + missing_feature; }

  int column = 0;  // In the table.
  Vocabulary categories;
  bool other_feature = false;    // Whether the values that are not listed share a feature.
  bool missing_feature = false;  // Whether a missing cell has a feature.
};

// What is done to one column of the matrix: x becomes ((missing ? fill : x) - offset) / divisor.
struct Adjustment {
  int32_t column = 0;
  double fill = 0;
  double offset = 0;  // 0 in a sparse matrix.
  double divisor = 1;
};

struct FeatureEncoding {
  // The columns of the matrix of numbers, as fitted.
  int64_t numeric_width() const;

  std::vector<NumericColumn> numeric;
  std::vector<CategoricalColumn> categorical;
  // Whether the matrix of numbers is CSR: it is if a fitted row held a sparse vector.
  bool sparse = false;
  // Ascending. Every column of a dense matrix has one; a sparse one's column without is left alone.
  std::vector<Adjustment> adjustments;
  // The columns of the matrix of numbers that also have an is-missing feature, ascending.
  std::vector<int32_t> missing_features;
};

struct Features {
  // Finite; float32 if that is lossless. In a sparse matrix a null vector is all zeros.
  Matrix numbers;
  // Row-major, rows x categorical columns: the index of a category, kMissing or kUnseen.
  Buffer<int32_t> codes;
  // Row-major, rows x the encoding's missing_features: 1 where that number was missing.
  Buffer<uint8_t> is_missing;
  std::vector<MissingCells> missing;  // Only columns that have some: numeric, then categorical.
};

struct EncodingOptions {
  Scaling scaling = Scaling::kNone;
  // kWhereMissing is faster, for an encoding that will be applied to no other rows.
  Medians medians = Medians::kAll;
  // Whether each number that is missing in some rows, but not in all, gets an is-missing feature.
  bool missing_features = false;
};

struct FittedEncoding {
  FeatureEncoding encoding;
  Features features;  // Of the rows that were fitted on.
};

// Fits an encoding of the numeric and categorical columns on `rows`, and applies it to them.
// An infinity, or a vector of another length than the rest, is an error naming row and column.
absl::StatusOr<FittedEncoding> FitEncoding(const Rows& rows, std::span<const Role> roles,
                                           const EncodingOptions& options, ThreadPool& pool);

// Applies an encoding to rows that have its columns at the same indices, with the same errors. The
// types may differ from those fitted on. Rows of another table need `matchers`, one for each
// categorical column. Thread-safe.
absl::StatusOr<Features> Encode(const FeatureEncoding& encoding, const Rows& rows, ThreadPool& pool,
                                std::span<const ValueMatcher> matchers = {});

// The features' cells that may be stored either way.
struct VectorCounts {
  int64_t sparse = 0;
  int64_t dense = 0;
};
VectorCounts CountVectors(const Rows& rows, std::span<const Role> roles);

// Whether an encoding that is fitted on these rows is sparse.
inline bool HasSparseVectors(const Rows& rows, std::span<const Role> roles) {
  return CountVectors(rows, roles).sparse > 0;
}

}  // namespace ballast::table
