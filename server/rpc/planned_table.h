// What the planners of oversampling and of undersampling both need to know about a client's table.

#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/planning.pb.h"
#include "core/table/classes.h"

namespace ballast::server {

using PlannedColumn = v1::PlanOversamplingRequest::Column;
using PlannedColumns = google::protobuf::RepeatedPtrField<PlannedColumn>;

// Returns null if no column has exactly that name.
const PlannedColumn* FindPlannedColumn(const PlannedColumns& columns, std::string_view name);

// Returns InvalidArgument unless the label is the exact name of a column.
absl::Status CheckPlannedLabel(const PlannedColumns& columns, std::string_view label);

// In the templates below, Options is OversampleOptions or UndersampleOptions.

// Returns the columns to which the options give no role.
template <typename Options>
std::vector<const PlannedColumn*> UnnamedColumns(const PlannedColumns& columns,
                                                 const Options& options);

// Writes the roles that follow from the request's `features` into the options.
template <typename Options>
absl::Status ChooseFeatures(const PlannedColumns& columns, std::string_view features,
                            Options& options);

// Returns the step that counts the classes in that many shards, and checks the features' vectors.
template <typename Options>
v1::PlanStep::CountClasses CountStep(const PlannedColumns& columns, const Options& options,
                                     int shards);

struct ShardedClasses {
  table::Classes classes;                       // They are in the order of their labels.
  std::vector<std::vector<double>> shard_rows;  // This has each class's rows in each shard.
};

// Reads the outcome of such a step, which is the request's `number`th, from 1.
absl::StatusOr<ShardedClasses> ReadCountOutcome(const v1::PlanOutcome& outcome, int number,
                                                int shards);

// The InvalidArgument error for an outcome that lacks what is `needed`.
absl::Status BadOutcomeError(int number, std::string_view needed);

}  // namespace ballast::server
