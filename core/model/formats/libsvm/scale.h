// This does the work of `svm-scale`. Its memory use depends only on the number of distinct indices.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

#include "core/io/columns/vectors.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/model/formats/libsvm/ranges.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct ScaleOptions {
  Range features = {-1, 1};
  std::optional<Range> labels;
  // If set, these are applied in place of the source's own ranges. They override the two members
  // above.
  std::optional<Ranges> ranges;
};

absl::Status Validate(const ScaleOptions& options);

// Represents LIBSVM text with each feature mapped onto one range. It is immutable, and scans its
// source each time that it is written.
class ScaledRows {
 public:
  // Scans the source for its ranges, and for values that would overflow (OutOfRange).
  static absl::StatusOr<ScaledRows> Create(std::shared_ptr<const io::Source> source,
                                           const ScaleOptions& options, Runtime& runtime);

  const Ranges& ranges() const { return ranges_; }
  int64_t rows() const { return source_->rows(); }
  // These return the number of feature values that the source lists, and that the result lists.
  int64_t values_in() const { return values_in_; }
  int64_t values_out() const { return values_out_; }

  // Writes the rows from `begin` up to `end`. It returns InvalidArgument if `file` is of another
  // format.
  absl::Status Write(int64_t begin, int64_t end, const io::SinkOptions& file,
                     arrow::io::OutputStream& out, const Progress& progress) const;

 private:
  explicit ScaledRows(std::shared_ptr<const io::Source> source) : source_(std::move(source)) {}

  absl::Status Fit(const ScaleOptions& options, const Progress& progress, Runtime& runtime);
  absl::Status Count(const Progress& progress);

  double Label(double label) const;
  // Calls visit(index, value) for each feature of a scaled row that is not 0, in order.
  template <typename Visit>
  void ForFeatures(const io::Vector& row, Visit visit) const;

  std::shared_ptr<const io::Source> source_;
  Ranges ranges_;
  // These are the features whose 0 becomes another value, with that value, by ascending index.
  std::vector<std::pair<int32_t, double>> filled_;
  int64_t values_in_ = 0;
  int64_t values_out_ = 0;
};

}  // namespace ballast::model
