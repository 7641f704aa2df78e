// These are the options of training. docs/reference/models.md describes the defaults.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

#include "base/request_fields.h"
#include "core/model/formats/export.h"
#include "core/model/validation/dates.h"
#include "core/resample/options.h"
#include "core/svm/train.h"
#include "core/table/features/feature_encoder.h"
#include "core/undersample/options.h"

namespace ballast::model {

// What is to be learned. Every step may depend on it, so the training data carries it along.
struct LearningTask {
  svm::Type type = svm::Type::kCSvc;
  svm::KernelKind kernel = svm::KernelKind::kRbf;
  // Follows LIBSVM's conventions: its defaults, its order of classes, and folds that are dealt row
  // by row. A linear model keeps its support vectors. Only warns of class weights that do not
  // apply, and of a classifier with one class.
  bool lenient = false;
  RequestFields fields;  // The options that are read where they are used.
};

// The options of reading the table. Columns are given by name or 1-based position.
struct ColumnOptions {
  // If this is empty, table::ChooseLabel decides, except that one-class training never takes the
  // last column.
  std::string label;
  // If this is not empty, the model is multi-label, and each of these columns is one label.
  std::vector<std::string> labels;
  std::string weight;                    // If set, this column has each row's factor of C.
  std::vector<std::string> carry;        // These columns are left out.
  std::vector<std::string> categorical;  // These are encoded one-hot, whatever their type.
  std::vector<std::string> numeric;      // These are features, even if they look like ids.
  // Rows with the same value in this column stay in one fold, and the column is not a feature. If
  // this is empty, the identifiers are used.
  std::string group;
  // If set, folds validate only on rows that this column makes later, and it is not a feature.
  std::string time;
  std::optional<DateOrder> date_order;  // See RankInTime.
  std::string positive;                 // See ChoosePositive.
  // The default is kStandard, but kNone for LIBSVM text, other mostly sparse rows and kernel
  // values.
  std::optional<table::Scaling> scaling;
};

// The members have the same meaning as in resample::Options.
struct Oversampling {
  std::string method = resample::Options().method;
  std::optional<double> ratio;
  int k = resample::Options().k;
  resample::Values values = resample::Options().values;
  std::vector<resample::ControlPoint> relevance;
};

// The members have the same meaning as in undersample::Options.
struct Undersampling {
  undersample::Method method = undersample::Method::kRandom;
  std::optional<double> ratio;
};

// The options of correcting imbalance.
struct BalanceOptions {
  bool resamples() const { return oversampling || undersampling; }
  bool has_class_weights() const { return balanced || !class_weights.empty(); }

  // For C-SVC, this multiplies each class's C by rows / (classes x its rows).
  bool balanced = false;
  // For C-SVC, these are further factors of C. Each key names a class as table::Classes::Find
  // expects, or one of several labels, whose rows then get that factor.
  std::map<std::string, double> class_weights;
  // Undersampling follows oversampling. The encoding is still fitted on all the real rows.
  std::optional<Oversampling> oversampling;
  std::optional<Undersampling> undersampling;
};

// The options of solving and calibrating, as in svm::SolverOptions. WithDefaults sets those that
// are left unset.
struct MachineOptions {
  std::optional<double> c;
  double nu = 0.5;
  std::optional<double> epsilon;
  std::optional<double> gamma;
  int degree = 3;
  double coef0 = 0;
  std::optional<double> tolerance;
  bool probability = false;
  int folds = 0;
  uint64_t seed = 0;  // Oversampling uses it too.
  std::optional<int64_t> max_vectors;
  svm::Limits limits;
};

// Only Train and tune::Tune take all of these. They hand each step its own part.
struct TrainOptions {
  LearningTask task;
  ColumnOptions columns;
  BalanceOptions balance;
  MachineOptions machine;
  // This is the format in which the model will be saved. If it could not hold the model, training
  // fails before it solves.
  ModelFormat format = ModelFormat::kBallast;
};

// Checks what needs no data, so that a job can be refused before it is queued.
absl::Status Validate(const TrainOptions& options);

// Checks those of the options that a multi-label model rules out.
absl::Status CheckMultiLabel(const LearningTask& task, const ColumnOptions& columns);

// Checks that the methods of resampling suit a model that is multi-label, or one that is not.
absl::Status CheckResampling(const BalanceOptions& balance, bool multi_label);

// Returns the solver's options, without the class weights, which depend on the rows. A number that
// is unset gets the solver's own default.
svm::SolverOptions ToSolverOptions(const LearningTask& task, const MachineOptions& options);

}  // namespace ballast::model
