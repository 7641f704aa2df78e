// The table of samplers. Each function is defined in the sampler's own file in this folder.

#pragma once

#include <vector>

#include "core/resample/methods/sampler.h"

namespace ballast::resample {

Sampler Smote();
Sampler RandomOversampler();
Sampler Borderline1();
Sampler Borderline2();
Sampler Adasyn();
Sampler SvmSmote();
Sampler KMeansSmote();
Sampler Smogn();
Sampler MlSmote();

inline std::vector<Sampler> MakeSamplers() {
  return {
      Smote(),    RandomOversampler(), Borderline1(), Borderline2(), Adasyn(),
      SvmSmote(), KMeansSmote(),       Smogn(),       MlSmote(),
  };
}

}  // namespace ballast::resample
