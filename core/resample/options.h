// What a user can ask of oversampling. docs/oversampling.md defines each method.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "core/table/features/feature_encoder.h"

namespace ballast::resample {

inline constexpr int kMaxNeighbors = 1024;
inline constexpr int kMaxClusters = 10'000;
inline constexpr int64_t kMaxClassRows = int64_t{1} << 40;  // The largest final size of a class.

enum class Method { kSmote, kRandom, kBorderline1, kBorderline2, kAdasyn, kSvm, kKMeans };

inline constexpr Method kMethods[] = {Method::kSmote,       Method::kRandom, Method::kBorderline1,
                                      Method::kBorderline2, Method::kAdasyn, Method::kSvm,
                                      Method::kKMeans};

// "smote", "borderline1" and so on, as users write it.
std::string_view MethodName(Method method);

enum class Cleaning { kNone, kTomek, kEnn };

// Where a new row gets its categories.
enum class Categories {
  kParent,  // All from the nearer of its two parents.
  kVote,    // Each the commonest among its base's neighbours.
};

// What a missing cell in a feature of a growing class leads to.
enum class Missing { kImpute, kError };

// The values that new rows may hold.
enum class Values {
  kPossible,  // Only those that their columns can have, as far as the parents tell.
  kAny,       // Any that fits the column's type.
};

// Who wins where rows of several classes are equally near.
enum class Ties {
  kFair,   // Each class has its share, whatever the order of the rows.
  kFirst,  // The earlier row.
};

// The final size of one class.
struct ClassCount {
  std::string label;
  int64_t rows = 0;
};

// Columns are given by name or by 1-based position.
struct Options {
  std::string label;  // If empty, table::ChooseLabel picks one.
  Method method = Method::kSmote;

  // At most one of these two. With neither, the ratio is 1.
  std::optional<double> ratio;  // Each smaller class's final size over the largest's.
  std::vector<ClassCount> counts;

  int k = 5;
  uint64_t seed = 0;
  Cleaning clean = Cleaning::kNone;

  // For distances only. By default columns of numbers are standardised, and vectors are not.
  std::optional<table::Scaling> scale;
  std::vector<std::string> carry;  // Copied from the base, and no features.
  std::vector<std::string> categorical;
  std::vector<std::string> identifiers;  // No features, and null in new rows.
  std::vector<std::string> numeric;      // Features, even if they look like identifiers.
  // An identifier whose integers stand for the rows in the lineage. If empty, their positions do.
  std::string row_number;
  // By default kParent, or kVote where no feature is numeric.
  std::optional<Categories> categories;
  std::string group;  // Neighbours share this column's value. Empty for none.
  Missing missing = Missing::kImpute;
  Values values = Values::kPossible;
  Ties ties = Ties::kFair;
  bool allow_empty_class = false;  // Otherwise it is an error if cleaning removes a whole class.

  bool lineage = false;         // Adds the columns that say where each row came from.
  bool synthetic_only = false;  // Leaves the originals out.

  // Borderline and SVM: how many neighbours among all rows decide whether a row is in danger.
  int m = 10;
  // Random: the scale of the Gaussian noise that is added, in units of Silverman's bandwidth.
  double shrinkage = 0;
  // K-means: the number of clusters, the share of a cluster that a class needs to grow there, and
  // the power of the mean distance in a cluster's weight (by default, one that grows with its
  // size).
  int clusters = 8;
  double cluster_balance = 0.5;
  std::optional<double> density_exponent;
};

// InvalidArgument if the options are wrong whatever the table.
absl::Status Validate(const Options& options);

}  // namespace ballast::resample
