#include "core/undersample/options.h"

#include <array>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::undersample {
namespace {

constexpr int kVariants = 3;

absl::Status CheckFromOne(std::string_view field, int value, int most) {
  if (value >= 1 && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " must be from 1 to ", most, ", not ", value));
}

// An option that only some methods use.
struct Use {
  std::string_view field;
  bool is_set = false;
  bool applies = false;
  std::string_view owners;
};

}  // namespace

std::string_view MethodName(Method method) {
  constexpr std::array<std::string_view, 4> kNames = {"random", "nearmiss", "tomek", "enn"};
  return kNames[static_cast<int>(method)];
}

resample::Options SharedOptions(const Options& options) {
  return {.label = options.label,
          .ratio = options.ratio,
          .counts = options.counts,
          .k = options.k,
          .seed = options.seed,
          .scale = options.scale,
          .carry = options.roles.carry,
          .categorical = options.roles.categorical,
          .identifiers = options.roles.identifiers,
          .numeric = options.roles.numeric,
          .row_number = options.row_number,
          .group = options.roles.group,
          .missing = options.missing,
          .ties = options.ties,
          .measures_all_rows = true};
}

absl::Status Validate(const Options& options) {
  RETURN_IF_ERROR(resample::CheckSizes(SharedOptions(options)));
  RETURN_IF_ERROR(CheckFromOne("`k`", options.k, resample::kMaxNeighbors));
  RETURN_IF_ERROR(CheckFromOne("`m`", options.m, resample::kMaxNeighbors));
  RETURN_IF_ERROR(CheckFromOne("`variant`", options.variant, kVariants));

  const Options usual;
  const bool sizes = TakesSizes(options.method);
  const bool near_miss = options.method == Method::kNearMiss;
  const bool enn = options.method == Method::kEnn;
  const bool measures = options.method != Method::kRandom;
  const Use uses[] = {
      {"`ratio`", options.ratio.has_value(), sizes, "the random and nearmiss methods"},
      {"`counts`", !options.counts.empty(), sizes, "the random and nearmiss methods"},
      {"`k`", options.k != usual.k, near_miss || enn, "the nearmiss and enn methods"},
      {"`variant`", options.variant != usual.variant, near_miss, "the nearmiss method"},
      {"`m`", options.m != usual.m, options.variant == kVariants,
       "the nearmiss method with `variant=3`"},
      {"`agreement`", options.by_mode, enn, "the enn method"},
      {"`classes`", !options.classes.empty(), !sizes, "the tomek and enn methods"},
      {"`group`", !options.roles.group.empty(), measures, "the methods that find neighbours"},
      {"`missing`", options.missing != usual.missing, measures, "the methods that find neighbours"},
  };
  for (const Use& use : uses) {
    if (!use.is_set || use.applies) continue;
    return absl::InvalidArgumentError(absl::StrCat(use.field, " is only for ", use.owners,
                                                   ", and this job's method is ",
                                                   MethodName(options.method)));
  }
  return absl::OkStatus();
}

}  // namespace ballast::undersample
