// This predicts from a matrix of features that are already encoded.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/request_fields.h"
#include "core/model/model.h"
#include "core/svm/predict.h"
#include "kernels/device.h"

namespace ballast::model {

struct PredictOptions {
  // Adds a float64 column for each decision value: `decision_A_vs_B` for each pair of over two
  // classes, positive for A, and otherwise `decision`, positive for the model's first class.
  bool decision_values = false;
  // Adds a float64 column `probability_A` for each class, before any decision values. Regression
  // adds none.
  bool probability = false;
  // With `probability`, this makes a classifier predict its likeliest class, as LIBSVM does,
  // instead of voting.
  bool likeliest = false;
  // These columns of the input come first in the output. See kept_columns.h.
  std::vector<std::string> keep;
  // If true, a row with a cell that the model cannot take gets nulls, and a last column `reason`
  // says why. Otherwise such a row fails the prediction.
  bool null_for_bad_rows = false;
  RequestFields fields;  // The options that are read where they are used.
  // Returns each row's own label too.
  bool keep_labels = false;
  // This is for measuring a classifier, in place of `decision_values`. Two classes get their one
  // decision value, and more get a score each, as evaluate::ScoreClasses makes them. The column
  // `prediction` then holds the classes' indices. Several labels get their decision values.
  bool class_scores = false;
};

// Each of these is row-major, and empty unless it applies.
struct Predictions {
  std::vector<int32_t> classes;  // These are indices into the model's classes.
  std::vector<double> estimates;
  std::vector<double> probabilities;
  // With `class_scores`, this holds those scores. A multi-label model always fills it, and has no
  // `classes`.
  std::vector<double> decisions;
};

// Returns how many columns of decision values or scores the output has.
int64_t DecisionColumns(const Model& model, const PredictOptions& options);

// Returns about how many bytes PredictMatrix holds for that many rows, not counting its result.
int64_t PredictionBytes(const Model& model, int64_t rows);

// Predicts the rows with the predictor of the model's machine. The model must not be constant(),
// and must have probabilities if `options` asks for them. Decision values that are not asked for
// are held for only a block of the rows at a time.
absl::StatusOr<Predictions> PredictMatrix(kernels::Context& context, const Model& model,
                                          svm::Predictor& predictor,
                                          const kernels::MatrixView& rows,
                                          const PredictOptions& options, const Progress& progress);

// Returns the predictions of a model that is constant().
Predictions ConstantPredictions(int64_t rows, const PredictOptions& options);

}  // namespace ballast::model
