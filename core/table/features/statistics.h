#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::table {

// Summing by blocks of this many values keeps the rounding error near that of one block.
inline constexpr size_t kSumBlock = 1024;

// Summarises one column of a matrix, with each NaN counted as the median of the other values.
struct ColumnStatistics {
  int32_t column = 0;
  int64_t missing = 0;
  double median = 0;  // This is 0 if every value is missing.
  double mean = 0;
  double deviation = 0;  // This is the population standard deviation.
  double minimum = 0;
  double maximum = 0;
};

enum class Medians {
  kAll,
  kWhereMissing,  // This is faster. A column with no NaN gets a median of 0.
};

// Summarises every column of a dense matrix, or those columns of a sparse one that store a value,
// in ascending order. The results are finite, and the same bits for any number of threads.
std::vector<ColumnStatistics> Summarize(const kernels::MatrixView& matrix, Medians medians,
                                        ThreadPool& pool);

}  // namespace ballast::table
