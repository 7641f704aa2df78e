// The real LIBSVM, trained on test rows.

#pragma once

#include <svm.h>

#include <memory>
#include <span>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {

class Libsvm {
 public:
  Libsvm(const Labelled& data, SolverOptions options);

  // Its rho and the numbers behind its probabilities, without vectors.
  Machine Offsets() const;
  // Returns the class or estimate, and appends the decision values.
  double Predict(std::span<const double> row, std::vector<double>& decisions) const;
  std::vector<double> Probabilities(std::span<const double> row) const;

 private:
  struct Free {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };

  int pairs() const { return PairCount(model_->nr_class); }

  std::vector<std::vector<svm_node>> rows_;
  std::vector<svm_node*> starts_;
  std::unique_ptr<svm_model, Free> model_;
};

}  // namespace ballast::svm
