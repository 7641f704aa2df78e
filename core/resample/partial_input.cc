#include "core/resample/partial_input.h"

#include <utility>

#include "absl/container/flat_hash_set.h"

#include "core/io/text/unicode.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/neighbors/feature_space.h"
#include "core/table/numbers.h"

namespace ballast::resample {
namespace {

using table::Role;

// Fewer values than this are categories in any part of a table.
constexpr int64_t kFewValues = 10;
// These are distinct values for each cell. Between the two, the bound that roles.h sets for an
// identifier is within the error of the count.
constexpr double kSurelyDistinct = 0.96;
constexpr double kSurelyRepeated = 0.85;

}  // namespace

// The bandwidth of noise follows the size of the whole table, and the distance between categories
// alone follows their shares of every class.
bool NeedsAllClasses(const Options& options, bool has_numeric_feature) {
  return SamplerOf(options).label_kind != LabelKind::kClass || MeasuresAllRows(options) ||
         NoiseOf(options) > 0 || (MeasuresDistances(options) && !has_numeric_feature);
}

bool LabelsMayBeRespelt(std::span<const std::string> labels) {
  absl::flat_hash_set<std::string> seen;
  size_t numbers = 0;
  for (const std::string& label : labels) {
    std::string folded = io::Folded(label);
    numbers += table::ParseNumber(folded).has_value();
    if (folded.empty() || !seen.insert(std::move(folded)).second) return true;
  }
  return numbers > 1 && numbers < labels.size();
}

bool GuessedRole::MayChange() const {
  return role == Role::kIdentifier || role == Role::kCategorical ||
         (role == Role::kNumeric && !is_fractional);
}

bool GuessedRole::IsInDoubt(int64_t cells, int64_t distinct) const {
  if (role == Role::kIdentifier) return distinct < kSurelyDistinct * cells;
  if (role == Role::kCategorical) return distinct >= kFewValues;
  return is_text || distinct > kSurelyRepeated * cells;
}

}  // namespace ballast::resample
