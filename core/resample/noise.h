#pragma once

#include "core/resample/context.h"
#include "core/resample/generate/domains.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/parents.h"
#include "core/table/features/matrix.h"

namespace ballast::resample {

// Gives the copies of one class Gaussian noise of `scale` times Silverman's bandwidth. As in
// imbalanced-learn, the rule's sample size is the number of rows of all classes. For a sampler that
// does not copy rows, the noise is instead `scale` times the class's standard deviation.
//
// `domains` may be null. Otherwise they were learnt from the parents' `numbers`, and a column's
// codes do not count in its deviation.
void AddNoise(const JobContext& job, const Parents& parents, const GrowingClass& growing,
              double scale, const Domains* domains, const table::Matrix& numbers,
              ClassSampler& class_sampler);

}  // namespace ballast::resample
