#include "core/explain/options.h"

#include <string_view>

#include "absl/strings/str_cat.h"

#include "base/number_text.h"
#include "base/status_macros.h"

namespace ballast::explain {
namespace {

constexpr int64_t kMostRepeats = 1000;
constexpr int64_t kMostSampleRows = 100'000'000;
constexpr int64_t kMostReasons = 100;
constexpr int64_t kLeastPermutations = 8;
constexpr int64_t kMostPermutations = 1 << 20;

absl::Status CheckRange(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("`", name, "` must be from ", least, " to ",
                                                 FormatCount(most), ", not ", value));
}

}  // namespace

absl::Status Validate(const Options& options) {
  RETURN_IF_ERROR(CheckRange("repeats", options.repeats, 2, kMostRepeats));
  RETURN_IF_ERROR(CheckRange("sample_rows", options.sample_rows, 2, kMostSampleRows));
  RETURN_IF_ERROR(CheckRange("reasons", options.reasons, 0, kMostReasons));
  RETURN_IF_ERROR(CheckRange("permutations", options.permutations.value_or(kLeastPermutations),
                             kLeastPermutations, kMostPermutations));
  if (options.top.value_or(1) < 1) {
    return absl::InvalidArgumentError(absl::StrCat("`top` must be at least 1, not ", *options.top));
  }
  if (!options.contributions && (options.top || !options.keep.empty())) {
    return absl::InvalidArgumentError(
        "`top` and `keep` choose the rows and columns of the result, so they need `contributions`");
  }
  return absl::OkStatus();
}

}  // namespace ballast::explain
