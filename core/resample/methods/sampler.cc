#include "core/resample/methods/sampler.h"

#include <algorithm>

#include "core/resample/methods/sampler_table.h"

namespace ballast::resample {

std::span<const Sampler> Samplers() {
  static const std::vector<Sampler> samplers = MakeSamplers();
  return samplers;
}

const Sampler* FindSampler(std::string_view name) {
  const std::span<const Sampler> samplers = Samplers();
  const auto found = std::ranges::find(samplers, name, &Sampler::name);
  return found == samplers.end() ? nullptr : &*found;
}

const Sampler& SamplerOf(const Options& options) { return *FindSampler(options.method); }

double NoiseOf(const Options& options) {
  const Sampler& sampler = SamplerOf(options);
  return sampler.noise == nullptr ? 0 : sampler.noise(options);
}

int CrossClassNeighborsNeeded(const Options& options) {
  const Sampler& sampler = SamplerOf(options);
  return std::max(sampler.counted_neighbors == nullptr ? 0 : sampler.counted_neighbors(options),
                  sampler.neighbors_of_any_class ? options.k : 0);
}

}  // namespace ballast::resample
