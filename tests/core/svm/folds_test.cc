// Cross-validation, probabilities and warm starts: what trains several machines in one batch.

#include "core/svm/folds.h"

#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "core/svm/calibration/calibration.h"
#include "core/svm/calibration/platt_scaling.h"
#include "core/svm/calibration/probability.h"
#include "core/svm/one_vs_one.h"
#include "tests/core/svm/libsvm.h"

namespace ballast::svm {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::vector<int32_t> AllRows(const Labelled& data) {
  std::vector<int32_t> rows(data.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<double> ProbabilitiesOf(const Machine& machine, std::span<const double> decisions) {
  std::vector<double> probabilities(std::max(machine.class_count(), 2));
  Probabilities(machine, decisions, probabilities);
  return probabilities;
}

TEST(SvmFoldsTest, AreEvenInAllAndInEachClass) {
  Labelled data = RandomExamples(103, {}, 3, 1);
  data.classes[50] = 3;
  const Folds folds(AllRows(data), data.classes, 4, 9);
  std::vector<int32_t> held_out;
  for (int fold = 0; fold < folds.count(); ++fold) {
    const Split split = folds[fold];
    EXPECT_EQ(split.training.size() + split.held_out.size(), 103);
    EXPECT_NEAR(split.held_out.size(), 103 / 4.0, 0.99);
    for (int label = 0; label < 4; ++label) {
      const auto in_class = [&](int32_t row) { return data.classes[row] == label; };
      EXPECT_NEAR(std::ranges::count_if(split.held_out, in_class),
                  std::ranges::count(data.classes, label) / 4.0, 0.99);
    }
    held_out.insert(held_out.end(), split.held_out.begin(), split.held_out.end());
  }
  EXPECT_THAT(held_out, testing::UnorderedElementsAreArray(AllRows(data)));
  EXPECT_NE(Folds(AllRows(data), data.classes, 4, 10)[0].held_out, folds[0].held_out);
  EXPECT_EQ(Folds(AllRows(data), {}, 1000, 0).count(), 103);
}

// Two distinct decision values leave the sigmoid free to meet both targets.
TEST(SvmCalibrationTest, ASigmoidMeetsItsTargets) {
  ThreadPool pool(3);
  std::vector<double> decisions(3000, 2);
  decisions.resize(8000, -1);
  const auto [a, b] = FitSigmoid(decisions, 3000, pool);
  EXPECT_NEAR(2 * a + b, -std::log(3001), 1e-4);
  EXPECT_NEAR(-a + b, std::log(5001), 1e-4);

  const Sigmoid flat = FitSigmoid(std::vector<double>(4, 1), 1, pool);
  EXPECT_NEAR(1 / (1 + std::exp(flat.a + flat.b)), (2.0 / 3 + 3.0 / 5) / 4, 1e-6);
}

TEST(SvmCalibrationTest, TheErrorScaleLeavesOutliersOut) {
  std::vector<double> errors(99, -2);
  errors.push_back(1000);
  EXPECT_EQ(FitErrorScale(errors), 2);
}

TEST(SvmProbabilityTest, TheSameNumbersGiveLibsvmsProbabilities) {
  for (const int classes : {1, 2, 5}) {
    const Labelled data = RandomExamples(200, {}, classes, 2);
    const Libsvm libsvm(data, {.type = classes == 1 ? Type::kOneClass : Type::kCSvc,
                               .kernel = {.gamma = 0.2},
                               .probability = true});
    const TestRows fresh = RandomRows(100, {}, 3);
    for (int64_t row = 0; row < fresh.size(); ++row) {
      std::vector<double> decisions;
      libsvm.Predict(fresh[row], decisions);
      EXPECT_THAT(ProbabilitiesOf(libsvm.Offsets(), decisions),
                  Pointwise(DoubleNear(1e-12), libsvm.Probabilities(fresh[row])));
    }
  }
}

class SvmBatchedFitsTest : public SvmTest {
 protected:
  // What a machine that is trained by itself on the other rows predicts for the held-out ones.
  void ExpectValidationOf(const Labelled& data, SolverOptions options) {
    SCOPED_TRACE(static_cast<int>(options.type));
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    const bool classifier = IsClassifier(options.type);
    const Folds folds(AllRows(data), classifier ? data.classes : std::vector<int32_t>(),
                      std::exchange(options.folds, 0), options.seed);
    ASSERT_OK_AND_ASSIGN(const Fit whole, Train(context(), data.examples(), options));
    EXPECT_EQ(fit.machine.coefficients, whole.machine.coefficients);

    for (int fold = 0; fold < folds.count(); ++fold) {
      Labelled part = data;
      part.weights.assign(data.rows.size(), 1);
      const std::vector<int32_t> held_out = folds[fold].held_out;
      for (const int32_t row : held_out) part.weights[row] = 0;
      ASSERT_OK_AND_ASSIGN(const Fit alone, Train(context(), part.examples(), options));
      ASSERT_OK_AND_ASSIGN(const auto all, Decisions(alone, data, data.rows));
      const int64_t count = alone.machine.decision_count();
      for (const int32_t row : held_out) {
        const auto decisions = std::span(all).subspan(row * count, count);
        double expected = classifier ? Vote(decisions, data.class_count()) : decisions[0];
        if (options.type == Type::kOneClass) expected = expected > 0 ? 1 : -1;
        if (options.probability) {
          const std::vector<double> p = ProbabilitiesOf(alone.machine, decisions);
          expected = std::ranges::max_element(p) - p.begin();
        }
        EXPECT_NEAR(fit.validation[row], expected, 1e-4) << row;
      }
    }
  }
};

TEST_P(SvmBatchedFitsTest, ValidationEqualsTrainingEachFoldAlone) {
  const Labelled data = RandomExamples(120, {}, 3, 4);
  for (const Type type : kTypes) {
    ExpectValidationOf(data, {.type = type, .kernel = {.gamma = 0.2}, .folds = 3, .seed = 5});
  }
  ExpectValidationOf(data, {.kernel = {.gamma = 0.2}, .probability = true, .folds = 2});
}

TEST_P(SvmBatchedFitsTest, AClassThatAFoldLacksIsNotPredicted) {
  const Labelled data = {.rows = TestRows(1, {0, 5, 5.1, 5.2, 9, 9.1, 9.2, 8.9}),
                         .classes = {0, 1, 1, 1, 2, 2, 2, 1},
                         .weights = {1, 1, 1, 1, 1, 1, 1, 0}};
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(),
                                            {.kernel = {.gamma = 0.05}, .c = 10, .folds = 100}));
  EXPECT_THAT(fit.validation, testing::ElementsAre(1, 1, 1, 1, 2, 2, 2, 2));
  ASSERT_OK_AND_ASSIGN(const Fit likely,
                       Train(context(), data.examples(), {.probability = true, .folds = 3}));
  EXPECT_OK(CheckMachine(likely.machine, data.rows.Select(likely.support_rows).Dense()));
}

// The folds differ, so these agree only statistically.
TEST_P(SvmBatchedFitsTest, ProbabilitiesAreNearLibsvms) {
  const Labelled data = RandomExamples(900, {.columns = 3}, 3, 6);
  for (const Type type : {Type::kCSvc, Type::kNuSvc, Type::kEpsilonSvr}) {
    const SolverOptions options = {.type = type, .kernel = {.gamma = 0.3}, .probability = true};
    ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
    const Machine expected = Libsvm(data, options).Offsets();
    ASSERT_EQ(fit.machine.prob_a.size(), expected.prob_a.size());
    for (size_t pair = 0; pair < expected.prob_a.size(); ++pair) {
      EXPECT_NEAR(fit.machine.prob_a[pair] / expected.prob_a[pair], 1, 0.08);
    }
    EXPECT_THAT(fit.machine.prob_b, Pointwise(DoubleNear(0.15), expected.prob_b));
  }
}

TEST_P(SvmBatchedFitsTest, OneClassHasLibsvmsMarks) {
  // With no row on the edge of the support, the side that each falls on is certain.
  const std::vector<double> decisions = {-9, -7, -5, -3, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  EXPECT_THAT(FitDensityMarks(decisions),
              testing::ElementsAre(-8, -6, -4, -2, -0.5, 1, 3, 5, 7, 9));
  EXPECT_THAT(FitDensityMarks({decisions.begin() + 1, decisions.end()}), testing::IsEmpty());

  const Labelled data = RandomExamples(1000, {.columns = 2}, 1, 7);
  const SolverOptions options = {
      .type = Type::kOneClass, .kernel = {.gamma = 0.1}, .probability = true};
  ASSERT_OK_AND_ASSIGN(const Fit fit, Train(context(), data.examples(), options));
  const std::vector<double> expected = Libsvm(data, options).Offsets().density_marks;
  EXPECT_THAT(fit.machine.density_marks,
              Pointwise(DoubleNear(0.01 * (expected.back() - expected.front())), expected));
}

TEST_P(SvmBatchedFitsTest, AWarmStartEndsAtTheSameOptimumSooner) {
  const Labelled data = RandomExamples(300, {}, 3, 8);
  const SolverOptions low = {.kernel = {.gamma = 0.2}, .c = 1};
  const SolverOptions high = {.kernel = low.kernel, .c = 1.05};
  const std::vector<int32_t> rows = AllRows(data);
  const std::vector<MachineSpec> specs = {{&low, rows}, {&high, rows}, {&high, rows, 0}};
  const TrainingRows examples = data.examples();
  const auto solver = SolverFor(examples, low);
  ASSERT_OK_AND_ASSIGN(const std::vector<Fit> fits,
                       FitMachines(*solver, examples, specs, false, {}));
  EXPECT_NEAR(fits[2].objective, fits[1].objective, -1e-5 * fits[1].objective);
  EXPECT_THAT(fits[2].machine.rho, Pointwise(DoubleNear(0.002), fits[1].machine.rho));
  EXPECT_LT(fits[2].iterations, fits[1].iterations);
}

// The last of them needs float64, where the gradients of the one before are not good enough.
TEST_P(SvmBatchedFitsTest, AChainOfWarmStartsEndsAtEachOptimum) {
  const Labelled data = RandomExamples(60, {}, 2, 9);
  const std::vector<int32_t> rows = AllRows(data);
  std::vector<SolverOptions> options;
  for (const double c : {0.01, 0.1, 1.0, 10.0, 1e6}) {
    options.push_back({.kernel = {.gamma = 2}, .c = c});
  }
  std::vector<MachineSpec> specs = {{options.data(), rows}};
  for (size_t i = 1; i < options.size(); ++i) specs.push_back({&options[i], rows, i - 1});
  const TrainingRows examples = data.examples();
  const auto solver = SolverFor(examples, options.front());
  ASSERT_OK_AND_ASSIGN(const std::vector<Fit> fits,
                       FitMachines(*solver, examples, specs, false, {}));
  for (size_t i = 0; i < options.size(); ++i) {
    ASSERT_OK_AND_ASSIGN(const Fit cold, Train(context(), examples, options[i]));
    EXPECT_NEAR(fits[i].objective, cold.objective, -1e-5 * cold.objective) << options[i].c;
    EXPECT_THAT(fits[i].machine.rho, Pointwise(DoubleNear(0.002), cold.machine.rho));
  }
}

INSTANTIATE_FOR_EACH_BACKEND(SvmBatchedFitsTest);

TEST(SvmGroupedFoldsTest, KeepGroupsWholeAndShareOutEachClass) {
  std::vector<int32_t> groups;
  std::vector<int32_t> classes;
  for (int32_t group = 0; group < 100; ++group) {
    groups.insert(groups.end(), 1 + group % 7, group);
    classes.resize(groups.size(), group < 5 ? 1 : 0);
  }
  const Folds folds = Folds::ByGroup(groups, classes, 5, 0);
  std::vector<int> held_out(groups.size());
  for (int fold = 0; fold < folds.count(); ++fold) {
    const Split split = folds[fold];
    std::set<int32_t> seen;
    for (const int32_t row : split.held_out) {
      ++held_out[row];
      seen.insert(groups[row]);
    }
    for (const int32_t row : split.training) EXPECT_FALSE(seen.contains(groups[row]));
    EXPECT_EQ(std::ranges::count_if(seen, [](int32_t group) { return group < 5; }), 1);
    EXPECT_NEAR(split.held_out.size(), groups.size() / 5.0, 5);
  }
  EXPECT_THAT(held_out, testing::Each(1));
  EXPECT_NE(Folds::ByGroup(groups, classes, 5, 1)[0].held_out, folds[0].held_out);
  EXPECT_EQ(Folds::ByGroup(std::vector{0, 1, 0}, {}, 5, 0).count(), 2);
}

}  // namespace
}  // namespace ballast::svm
