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

bool MeasuresDistances(const Options& options);
// Whether any distance is between rows of different classes.
bool MeasuresAllRows(const Options& options);

// The scaling that the options ask for, or else the default for these columns: standard for numbers
// and none for vectors. Unset if the default meets both.
std::optional<table::Scaling> ScalingInEffect(const Job& job, std::span<const table::Role> roles);

// Where distances are measured: turns rows into points. It is fitted on the parents. With
// numeric features, a point has those and a code for each category; with none, its categories are
// embedded by ValueDifference.
class Space {
 public:
  // Returns the parents' points too. Fails at a missing cell if the options say so, and warns of an
  // unscaled column that dominates the distances.
  static absl::StatusOr<std::pair<Space, PointSet>> Fit(const Job& job, const table::Rows& parents,
                                                        std::span<const table::Role> roles);

  const table::FeatureEncoding& encoding() const { return encoding_; }
  // Those of the parents' features.
  const std::vector<table::MissingCells>& missing() const { return missing_; }

  // A category or a group that the space has not met differs from all that it has, but not from
  // others like it.
  absl::StatusOr<PointSet> Place(const Job& job, const table::Rows& rows) const;

  // Gives each category and group of these rows a code of its own. Other codes stay as they are.
  absl::Status Learn(const table::Rows& rows);

  // What one unit of a column of the points is in the table.
  double Unit(int32_t feature) const;

 private:
  absl::StatusOr<PointSet> Finish(const Job& job, const table::Rows& rows,
                                  table::Features features) const;

  table::FeatureEncoding encoding_;
  std::vector<table::MissingCells> missing_;
  std::shared_ptr<const ValueDifference> value_difference_;
  std::optional<table::CategoricalColumn> group_;
};

// What a category that differs adds to a squared distance among these points: the square of their
// median numeric deviation. If that is 0, it is the median of the columns that vary, or 1 if none
// does.
double CodePenalty(const PointSet& points, const Members& members, ThreadPool& pool);

}  // namespace ballast::resample
