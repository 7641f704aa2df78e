#include "tests/core/svm/libsvm.h"

#include <cstdlib>
#include <numeric>

namespace ballast::svm {
namespace {

std::vector<svm_node> NodesOf(std::span<const double> row) {
  std::vector<svm_node> nodes;
  for (int c = 0; c < row.size(); ++c) {
    if (row[c] != 0) nodes.push_back({c + 1, row[c]});
  }
  nodes.push_back({-1, 0});
  return nodes;
}

std::vector<double> ListOf(const double* numbers, int count) {
  return {numbers, numbers == nullptr ? nullptr : numbers + count};
}

}  // namespace

Libsvm::Libsvm(const Labelled& data, SolverOptions options) {
  // LIBSVM numbers classes as they first appear.
  std::vector<double> labels;
  for (int label = 0; label < data.class_count(); ++label) {
    for (int64_t row = 0; row < data.rows.size(); ++row) {
      if (data.classes[row] != label) continue;
      starts_.push_back(rows_.emplace_back(NodesOf(data.rows[row])).data());
      labels.push_back(IsRegressor(options.type) ? data.targets[row] : label);
    }
  }
  std::vector<int> weighted(options.class_weights.size());
  std::iota(weighted.begin(), weighted.end(), 0);
  const svm_problem problem = {static_cast<int>(labels.size()), labels.data(), starts_.data()};
  const svm_parameter parameter = {.svm_type = static_cast<int>(options.type),
                                   .kernel_type = static_cast<int>(options.kernel.kind),
                                   .degree = options.kernel.degree,
                                   .gamma = options.kernel.gamma,
                                   .coef0 = options.kernel.coef0,
                                   .cache_size = 50,
                                   .eps = options.tolerance,
                                   .C = options.c,
                                   .nr_weight = static_cast<int>(weighted.size()),
                                   .weight_label = weighted.data(),
                                   .weight = options.class_weights.data(),
                                   .nu = options.nu,
                                   .p = options.epsilon,
                                   .probability = options.probability};
  svm_set_print_string_function([](const char* /*text*/) {});
  // LIBSVM's folds come from rand(), which PoCL's compiler seeds anew in each process. This is the
  // state that svm-train starts with.
  std::srand(1);
  model_.reset(svm_train(&problem, &parameter));
}

Machine Libsvm::Offsets() const {
  const Type type{model_->param.svm_type};
  return {.type = type,
          .support_counts = std::vector<int64_t>(IsClassifier(type) ? model_->nr_class : 1),
          .rho = ListOf(model_->rho, pairs()),
          .prob_a = ListOf(model_->probA, pairs()),
          .prob_b = ListOf(model_->probB, pairs()),
          .density_marks = ListOf(model_->prob_density_marks, kDensityMarks)};
}

double Libsvm::Predict(std::span<const double> row, std::vector<double>& decisions) const {
  decisions.resize(decisions.size() + pairs());
  return svm_predict_values(model_.get(), NodesOf(row).data(), &decisions.end()[-pairs()]);
}

std::vector<double> Libsvm::Probabilities(std::span<const double> row) const {
  std::vector<double> probabilities(model_->nr_class);
  svm_predict_probability(model_.get(), NodesOf(row).data(), probabilities.data());
  return probabilities;
}

}  // namespace ballast::svm
