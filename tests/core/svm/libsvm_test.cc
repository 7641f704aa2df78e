// Runs LIBSVM beside Ballast on seeded random problems.

#include <svm.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

// Both solve so far that their decision values, unlike their coefficients, must agree.
constexpr double kTolerance = 1e-5;
constexpr double kDecisionError = 1e-3;

std::vector<svm_node> NodesOf(std::span<const double> row) {
  std::vector<svm_node> nodes;
  for (int c = 0; c < row.size(); ++c) {
    if (row[c] != 0) nodes.push_back({c + 1, row[c]});
  }
  nodes.push_back({-1, 0});
  return nodes;
}

class Libsvm {
 public:
  Libsvm(const Labelled& data, TrainOptions options) : pairs_(PairCount(data.class_count())) {
    // LIBSVM numbers classes as they first appear.
    std::vector<double> labels;
    for (int label = 0; label < data.class_count(); ++label) {
      for (int64_t row = 0; row < data.rows.size(); ++row) {
        if (data.classes[row] != label) continue;
        starts_.push_back(rows_.emplace_back(NodesOf(data.rows[row])).data());
        labels.push_back(label);
      }
    }
    std::vector<int> weighted(options.class_weights.size());
    std::iota(weighted.begin(), weighted.end(), 0);
    const svm_problem problem = {static_cast<int>(labels.size()), labels.data(), starts_.data()};
    const svm_parameter parameter = {.svm_type = C_SVC,
                                     .kernel_type = static_cast<int>(options.kernel.kind),
                                     .degree = options.kernel.degree,
                                     .gamma = options.kernel.gamma,
                                     .coef0 = options.kernel.coef0,
                                     .cache_size = 50,
                                     .eps = options.tolerance,
                                     .C = options.c,
                                     .nr_weight = static_cast<int>(weighted.size()),
                                     .weight_label = weighted.data(),
                                     .weight = options.class_weights.data()};
    svm_set_print_string_function([](const char* /*text*/) {});
    model_.reset(svm_train(&problem, &parameter));
  }

  std::vector<double> rho() const { return {model_->rho, model_->rho + pairs_}; }

  // Returns the class, and appends the decision values.
  int32_t Predict(std::span<const double> row, std::vector<double>& decisions) const {
    decisions.resize(decisions.size() + pairs_);
    return svm_predict_values(model_.get(), NodesOf(row).data(), &decisions.end()[-pairs_]);
  }

 private:
  struct Free {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };

  int64_t pairs_;
  std::vector<std::vector<svm_node>> rows_;
  std::vector<svm_node*> starts_;
  std::unique_ptr<svm_model, Free> model_;
};

class SvmLibsvmTest : public SvmTest {
 protected:
  void ExpectAgreement(int64_t count, const RowRecipe& recipe, int classes, TrainOptions options,
                       uint64_t seed) {
    SCOPED_TRACE(seed);
    options.tolerance = kTolerance;
    const Labelled data = RandomExamples(count, recipe, classes, seed);
    const TestRows fresh = RandomRows(200, recipe, seed + 1000);
    const Libsvm libsvm(data, options);
    std::vector<double> expected;
    std::vector<int32_t> expected_classes(fresh.size());
    for (int64_t row = 0; row < fresh.size(); ++row) {
      expected_classes[row] = libsvm.Predict(fresh[row], expected);
    }

    ASSERT_OK_AND_ASSIGN(const Fit fit,
                         Train(context(), data.examples(recipe.density < 1), options));
    const auto near = testing::DoubleNear(kDecisionError);
    EXPECT_THAT(fit.machine.rho, testing::Pointwise(near, libsvm.rho()));
    ASSERT_OK_AND_ASSIGN(
        const std::vector<double> decisions,
        Decide(context(), fit.machine, data.rows.Select(fit.support_rows).Sparse(), fresh.Dense()));
    EXPECT_THAT(decisions, testing::Pointwise(near, expected));

    ASSERT_OK_AND_ASSIGN(const std::vector<int32_t> predicted, Predict(fit, data, fresh));
    const int64_t pairs = PairCount(classes);
    for (int64_t row = 0; row < fresh.size(); ++row) {
      const bool close_call =
          std::ranges::any_of(std::span(expected).subspan(row * pairs, pairs),
                              [](double value) { return std::abs(value) < kDecisionError; });
      EXPECT_TRUE(close_call || predicted[row] == expected_classes[row]) << row;
    }
  }
};

TEST_P(SvmLibsvmTest, Rbf) {
  for (int seed = 0; seed < 6; ++seed) {
    ExpectAgreement(100 + 300 * seed, {.columns = 2 + 7 * seed}, 2 + seed % 3,
                    {.kernel = {.gamma = 1.0 / (2 + 7 * seed)}, .c = std::pow(2, seed - 2)}, seed);
  }
}

TEST_P(SvmLibsvmTest, Linear) {
  ExpectAgreement(1200, {}, 2, {.kernel = {.kind = KernelKind::kLinear}, .c = 0.1}, 10);
  ExpectAgreement(200, {.columns = 30}, 4, {.kernel = {.kind = KernelKind::kLinear}}, 11);
}

TEST_P(SvmLibsvmTest, Polynomial) {
  for (int degree = 1; degree <= 4; ++degree) {
    ExpectAgreement(200, {}, 3, {.kernel = {KernelKind::kPolynomial, 0.2, 1, degree}}, 20 + degree);
  }
}

TEST_P(SvmLibsvmTest, Sigmoid) {
  ExpectAgreement(300, {.columns = 10}, 3, {.kernel = {KernelKind::kSigmoid, 0.01, -0.1}}, 30);
}

TEST_P(SvmLibsvmTest, ClassWeights) {
  ExpectAgreement(400, {}, 3, {.kernel = {.gamma = 0.2}, .class_weights = {5, 1, 0.3}}, 40);
}

TEST_P(SvmLibsvmTest, SparseRows) {
  const TrainOptions options = {.kernel = {.gamma = 0.05}, .c = 2};
  ExpectAgreement(1200, {.columns = 100, .density = 0.15, .whole = true}, 2, options, 50);
  ExpectAgreement(300, {.columns = 1000, .density = 0.01}, 3, options, 51);
}

INSTANTIATE_FOR_EACH_BACKEND(SvmLibsvmTest);

}  // namespace
}  // namespace ballast::svm
