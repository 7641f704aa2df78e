// Random oversampling copies rows, and may add noise to the copies.

#include "core/resample/methods/sampler_table.h"

namespace ballast::resample {
namespace {

constexpr Parameter kShrinkage = {.name = "shrinkage", .default_value = 0};

double Shrinkage(const Options& options) { return *kShrinkage.In(options); }

}  // namespace

Sampler RandomOversampler() {
  return {.name = "random", .parameters = {kShrinkage}, .copies_rows = true, .noise = Shrinkage};
}

}  // namespace ballast::resample
