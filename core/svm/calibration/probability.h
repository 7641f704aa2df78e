// Probabilities from decision values, by LIBSVM's methods.

#pragma once

#include <span>

#include "core/svm/machine.h"

namespace ballast::svm {

// Each class's probability, given one row's decision values, for a machine that has probabilities
// and is no regressor. One class gives two: inside its support, then outside. A multi-label
// machine gives each label's own.
void Probabilities(const Machine& machine, std::span<const double> decisions,
                   std::span<double> probabilities);

}  // namespace ballast::svm
