// Prediction by a linear machine's weights, in place of its many support vectors.

#pragma once

#include <memory>

#include "core/svm/predict.h"

namespace ballast::svm {

// This is a PredictorKind that takes a machine if ToWeights makes it smaller.
std::unique_ptr<Predictor> MakeLinearPredictor(const Machine& machine,
                                               const kernels::MatrixView& vectors,
                                               ThreadPool& pool);

}  // namespace ballast::svm
