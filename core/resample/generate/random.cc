#include "core/resample/generate/random.h"

#include <cmath>
#include <numbers>

#include "absl/crc/crc32c.h"

namespace ballast::resample {

// Box and Muller's transform.
double Draw::StandardNormal() const {
  const double angle = 2 * std::numbers::pi * 0x1p-32 * bits_[1];
  return std::sqrt(-2 * std::log(Fraction())) * std::cos(angle);
}

Random::Random(uint64_t seed, std::string_view name)
    : seed_(seed), stream_(static_cast<uint32_t>(absl::ComputeCrc32c(name))) {}

// Floyd's algorithm.
std::vector<int64_t> Random::Sample(const std::vector<int64_t>& items, int64_t count,
                                    Purpose purpose, uint32_t part) const {
  const int64_t size = items.size();
  std::vector<bool> chosen(size);
  for (int64_t last = size - count; last < size; ++last) {
    const int64_t pick = At(purpose, last, part).Below(last + 1);
    chosen[chosen[pick] ? last : pick] = true;
  }
  std::vector<int64_t> sample;
  sample.reserve(count);
  for (int64_t i = 0; i < size; ++i) {
    if (chosen[i]) sample.push_back(items[i]);
  }
  return sample;
}

}  // namespace ballast::resample
