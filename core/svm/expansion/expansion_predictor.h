// Prediction by the kernel expansion itself, which adds up a term for each support vector.

#pragma once

#include <memory>

#include "core/svm/predict.h"

namespace ballast::svm {

// This is a PredictorKind that takes every machine.
std::unique_ptr<Predictor> MakeExpansionPredictor(const Machine& machine,
                                                  const kernels::MatrixView& vectors,
                                                  ThreadPool& pool);

}  // namespace ballast::svm
