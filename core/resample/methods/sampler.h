// A sampler is one method of oversampling. The samplers differ mainly in which rows they start
// from, and this header is all that the rest of the code knows about them. CONTRIBUTING.md says how
// to add one.

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/neighbors/cross_class_neighbors.h"
#include "core/resample/options.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// The rows of one class that its new rows start from.
struct BaseSelection {
  // Each stratum has bases, and at least one has weight. If there are no strata, no row is
  // eligible, and plain SMOTE makes the class's new rows with a warning.
  std::vector<Stratum> strata;
  // If this is set, a base's neighbours are in its own stratum rather than anywhere in its class.
  bool confined = false;
};

// This holds one selection for each of Parents::growing, in that order.
using BaseSelections = absl::StatusOr<std::vector<BaseSelection>>;

// What a sampler needs, beyond the rows themselves, while it holds every row of the table.
struct AllRowsCost {
  double bytes_per_row = 0;
  double fixed_bytes = 0;
  double pairs = 0;  // This many pairs of points are compared on the device.
};

// A member that is left at its default behaves as in plain SMOTE. The functions are given options
// that Validate has accepted, and must give the same result for any number of threads.
struct Sampler {
  // Returns whether any of its distances is between rows of different classes.
  bool ComparesClasses() const {
    return counted_neighbors != nullptr || all_rows_cost != nullptr || neighbors_of_any_class;
  }

  // This is its value in OversampleOptions.Method, in lower case and with hyphens.
  std::string_view name;
  std::vector<Parameter> parameters;

  LabelKind label_kind = LabelKind::kClass;
  // For any other kind of label, this takes the place of ReadClassCounts.
  absl::StatusOr<ClassCounts> (*read_classes)(const io::Source&, const Options&,
                                              Runtime&) = nullptr;

  // Returns among how many nearest rows of the whole table each parent's NeighborCounts are taken.
  int (*counted_neighbors)(const Options&) = nullptr;
  // Chooses the bases. It is given the counts of each parent, or none if `counted_neighbors` is
  // null. If this is null, every row of a growing class is a base.
  BaseSelections (*select_bases)(const JobContext&, const Parents&,
                                 std::span<const NeighborCounts>) = nullptr;
  // This must be set if `select_bases` loads AllRows, so that the memory is reserved beforehand.
  AllRowsCost (*all_rows_cost)(const Options&, const ClassCounts&) = nullptr;

  // If this is set, a base's k neighbours are its nearest rows of any class.
  bool neighbors_of_any_class = false;
  // This must be set if a stratum steps outward, so that new values are kept within their bounds.
  bool extrapolates = false;

  // If this is set, a base gets noise instead of a step toward a neighbour that is not safely near.
  // It returns the most noise, in standard deviations. The label must be a number.
  double (*most_noise_if_far)(const Options&) = nullptr;

  // If this is set, new rows are copies, and of the members above only the first two apply.
  bool copies_rows = false;
  // Returns the scale of the Gaussian noise on those copies, in units of Silverman's bandwidth.
  double (*noise)(const Options&) = nullptr;
};

// Returns every sampler, in the order of sampler_table.h. They live as long as the process.
std::span<const Sampler> Samplers();

// Returns null if no sampler has that name.
const Sampler* FindSampler(std::string_view name);

// These take options that Validate has accepted.
const Sampler& SamplerOf(const Options& options);
// Returns the scale of the noise that is added to copies, or 0 for none.
double NoiseOf(const Options& options);
// Returns how many nearest rows of any class the job finds for each parent, or 0 for none.
int CrossClassNeighborsNeeded(const Options& options);

}  // namespace ballast::resample
