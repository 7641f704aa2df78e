// These are the options of oversampling. docs/reference/oversampling.md defines each method.

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "base/request_fields.h"
#include "core/table/features/feature_encoder.h"

namespace ballast::resample {

inline constexpr int kMaxNeighbors = 1024;
inline constexpr int64_t kMaxClassRows = int64_t{1} << 40;  // The largest final size of a class.
inline constexpr int kMaxShares = 256;

enum class Cleaning { kNone, kTomek, kEnn };

// Where a new row gets its categories.
enum class Categories {
  kParent,  // All from the nearer of its two parents.
  kVote,    // Each the commonest among its base's neighbours.
};

// What happens when a feature of a growing class has a missing cell.
enum class Missing { kImpute, kError };

// The values that new rows may hold.
enum class Values {
  kPossible,  // Only those that their columns can have, as far as the parents tell.
  kAny,       // Any that fits the column's type.
};

// Which row wins when rows of several classes are equally near.
enum class Ties {
  kFair,   // Each class has its share, whatever the order of the rows.
  kFirst,  // The earlier row.
};

// What a method takes the label to be.
enum class LabelKind {
  kClass,
  kNumber,  // Ranges of its values stand for classes.
  kSet,     // A row has any number of labels, and each label stands for a class.
};

// The ends of a numeric label's range at which values may be rare.
enum class Tail { kBoth, kHigh, kLow };

// Says how much one value of a numeric label matters, from 0 to 1.
struct ControlPoint {
  double value = 0;
  double relevance = 0;
};

// The final size of one class.
struct TargetSize {
  std::string label;
  int64_t rows = 0;
};

// One of several jobs that divide a search among them. See share.h.
struct Share {
  int index = 0;
  int count = 1;
};

// Columns are given by name or by 1-based position.
struct Options {
  std::string label;             // If empty, table::ChooseLabel picks one.
  std::string method = "smote";  // This is one of MethodNames(), of any kind.

  // At most one of these two is set. With neither, the ratio is 1.
  std::optional<double> ratio;  // Each smaller class's final size over the largest's.
  std::vector<TargetSize> counts;

  int k = 5;
  uint64_t seed = 0;
  Cleaning clean = Cleaning::kNone;

  // This applies to distances only. By default columns of numbers are standardised, and vectors are
  // not.
  std::optional<table::Scaling> scale;
  std::vector<std::string> carry;  // Copied from the base, and no features.
  std::vector<std::string> categorical;
  std::vector<std::string> identifiers;  // No features, and null in new rows.
  std::vector<std::string> numeric;      // Features, even if they look like identifiers.
  // The integers of this identifier column stand for the rows in the lineage. If it is empty, their
  // positions do.
  std::string row_number;
  // The default is kParent, or kVote if no feature is numeric.
  std::optional<Categories> categories;
  std::string group;  // Neighbours share this column's value. Empty for none.
  Missing missing = Missing::kImpute;
  Values values = Values::kPossible;
  Ties ties = Ties::kFair;

  bool lineage = false;         // Adds the columns that say where each row came from.
  bool synthetic_only = false;  // Leaves the originals out.
  std::optional<Share> share;

  // The options that are read where they are used, such as the samplers' own parameters.
  RequestFields fields;

  // These are the columns of LabelKind::kSet, as core/table/label_sets.h reads them. They may be
  // left out if the table marks its own.
  std::vector<std::string> labels;
  // If this is set, a table that marks its own sets of labels gets the method for those.
  bool method_is_default = false;

  // These two are for LabelKind::kNumber. Without control points, the label's box plot gives them.
  Tail tail = Tail::kBoth;
  std::vector<ControlPoint> relevance;

  // Undersampling sets this. It uses the distances between all rows, and makes no new ones.
  bool measures_all_rows = false;
};

// A number that only some methods take. The sampler that uses it declares it.
struct Parameter {
  // Returns the value in the options, or else the default, if there is one.
  std::optional<double> In(const Options& options) const;

  const char* name;  // This is also the name of its field in OversampleOptions.
  std::optional<double> default_value;
  double least = 0;
  double most = std::numeric_limits<double>::max();
};

// Returns the names of the methods for one kind of label, as users write them, such as "smote" and
// "borderline1". Those for the other two kinds are "smogn" and "mlsmote".
std::vector<std::string> MethodNames(LabelKind kind = LabelKind::kClass);

// Returns the kind of label that a method takes, or kClass if there is no such method.
LabelKind LabelKindOf(std::string_view method);

// Returns the parameters of all methods, each once.
std::vector<Parameter> AllParameters();

// Returns whether the method exists and looks for k neighbours.
bool TakesK(std::string_view method);

// Returns InvalidArgument unless there is at most one of the ratio and the counts, and it is valid.
absl::Status CheckSizes(const Options& options);

// Returns InvalidArgument unless a search can have this many shares.
absl::Status CheckShareCount(int count);

// Returns InvalidArgument if the options are wrong whatever the table holds.
absl::Status Validate(const Options& options);

}  // namespace ballast::resample
