// Plain SMOTE starts from every row of a class, and steps toward its neighbours in that class.

#include "core/resample/methods/sampler_table.h"

namespace ballast::resample {

Sampler Smote() { return {.name = "smote"}; }

}  // namespace ballast::resample
