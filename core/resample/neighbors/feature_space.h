#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/neighbors/point_set.h"
#include "core/resample/neighbors/value_difference.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/rows.h"

namespace ballast::resample {

// Returns whether the job measures any distances.
bool MeasuresDistances(const Options& options);
// Returns whether any distance is between rows of different classes.
bool MeasuresAllRows(const Options& options);

// Returns the scaling that the options ask for, or else the default for these columns, which is
// standard for numbers and none for vectors. It returns nothing if the default applies and the
// table has both.
std::optional<table::Scaling> ScalingInEffect(const JobContext& job,
                                              std::span<const table::Role> roles);

// Turns rows into the points between which distances are measured. It is fitted on the parents. If
// there are numeric features, a point has those and a code for each category. If there are none,
// its categories are embedded by ValueDifference.
class FeatureSpace {
 public:
  // Returns the parents' points too. Fails at a missing cell if the options say so, and warns of an
  // unscaled column that dominates the distances.
  static absl::StatusOr<std::pair<FeatureSpace, PointSet>> Fit(const JobContext& job,
                                                               const table::Rows& parents,
                                                               std::span<const table::Role> roles);

  const table::FeatureEncoding& encoding() const { return encoding_; }
  // Returns the missing cells of the parents' features.
  const std::vector<table::MissingCells>& missing() const { return missing_; }

  // Returns the points of these rows. A category or a group that the space has not seen differs
  // from all that it has seen, but not from other unseen ones.
  absl::StatusOr<PointSet> Place(const JobContext& job, const table::Rows& rows) const;

  // Gives each category and group of these rows a code of its own. Other codes stay as they are.
  absl::Status Learn(const table::Rows& rows);

  // Returns the size, in the table's own units, of one unit of that column of the points.
  double Unit(int32_t feature) const;

 private:
  absl::StatusOr<PointSet> Finish(const JobContext& job, const table::Rows& rows,
                                  table::Features features) const;

  table::FeatureEncoding encoding_;
  std::vector<table::MissingCells> missing_;
  std::shared_ptr<const ValueDifference> value_difference_;
  std::optional<table::CategoricalColumn> group_;
};

// Returns what a differing category adds to a squared distance among these points, which is the
// square of their median numeric deviation. If that is 0, the median is taken over the columns that
// vary. If none varies, the penalty is 1.
double CodePenalty(const PointSet& points, const Members& members, ThreadPool& pool);

}  // namespace ballast::resample
