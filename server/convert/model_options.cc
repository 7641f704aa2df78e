#include "server/convert/model_options.h"

#include <algorithm>

#include "base/status_macros.h"
#include "core/tune/grid.h"
#include "server/convert/options.h"
#include "server/convert/wire_enums.h"

namespace ballast::server {
namespace {

constexpr Pair<v1::TrainOptions::Kernel, svm::KernelKind> kKernels[] = {
    {v1::TrainOptions::RBF, svm::KernelKind::kRbf},
    {v1::TrainOptions::LINEAR, svm::KernelKind::kLinear},
    {v1::TrainOptions::POLYNOMIAL, svm::KernelKind::kPolynomial},
    {v1::TrainOptions::SIGMOID, svm::KernelKind::kSigmoid},
    {v1::TrainOptions::PRECOMPUTED, svm::KernelKind::kPrecomputed}};

constexpr Pair<v1::TrainOptions::Type, svm::Type> kTypes[] = {
    {v1::TrainOptions::C_SVC, svm::Type::kCSvc},
    {v1::TrainOptions::NU_SVC, svm::Type::kNuSvc},
    {v1::TrainOptions::ONE_CLASS, svm::Type::kOneClass},
    {v1::TrainOptions::EPSILON_SVR, svm::Type::kEpsilonSvr},
    {v1::TrainOptions::NU_SVR, svm::Type::kNuSvr}};

constexpr Pair<v1::ModelFormat, model::ModelFormat> kModelFormats[] = {
    {v1::MODEL_FORMAT_BALLAST, model::ModelFormat::kBallast},
    {v1::MODEL_FORMAT_LIBSVM, model::ModelFormat::kLibsvm},
    {v1::MODEL_FORMAT_LIBSVM_RANGES, model::ModelFormat::kLibsvmRanges},
    {v1::MODEL_FORMAT_ONNX, model::ModelFormat::kOnnx}};

constexpr Pair<v1::UndersampleOptions::Method, undersample::Method> kRemedyUndersamplers[] = {
    {v1::UndersampleOptions::RANDOM, undersample::Method::kRandom},
    {v1::UndersampleOptions::NEARMISS, undersample::Method::kNearMiss},
    {v1::UndersampleOptions::TOMEK, undersample::Method::kTomek},
    {v1::UndersampleOptions::ENN, undersample::Method::kEnn}};

constexpr Pair<v1::TrainOptions::DateOrder, model::DateOrder> kDateOrders[] = {
    {v1::TrainOptions::DMY, model::DateOrder::kDayFirst},
    {v1::TrainOptions::MDY, model::DateOrder::kMonthFirst},
    {v1::TrainOptions::YMD, model::DateOrder::kYearFirst}};

absl::StatusOr<model::TrainOptions> TrainingFromWire(const v1::TrainOptions& wire) {
  model::TrainOptions options;
  options.columns.label = wire.label();
  options.columns.weight = wire.weight();
  options.columns.carry.assign(wire.carry().begin(), wire.carry().end());
  options.columns.numeric.assign(wire.numeric().begin(), wire.numeric().end());
  options.columns.categorical.assign(wire.categorical().begin(), wire.categorical().end());
  options.columns.labels.assign(wire.labels().begin(), wire.labels().end());
  options.columns.group = wire.group();
  options.columns.time = wire.time();
  options.columns.positive = wire.positive();
  options.task.fields = FieldsOf(wire);
  options.machine.coef0 = wire.coef0();
  options.machine.probability = wire.probability();
  options.machine.folds = wire.folds();
  options.machine.seed = wire.seed();
  options.machine.limits.keep_unconverged = wire.keep_unconverged();
  options.task.lenient = wire.lenient();
  options.balance.balanced = wire.balanced();
  options.balance.class_weights.insert(wire.class_weights().begin(), wire.class_weights().end());

  if (wire.has_c()) options.machine.c = wire.c();
  if (wire.has_nu()) options.machine.nu = wire.nu();
  if (wire.has_epsilon()) options.machine.epsilon = wire.epsilon();
  if (wire.has_max_iterations()) options.machine.limits.iterations = wire.max_iterations();
  if (wire.has_max_seconds()) options.machine.limits.seconds = wire.max_seconds();
  if (wire.has_max_vectors()) options.machine.max_vectors = wire.max_vectors();
  if (wire.has_gamma()) options.machine.gamma = wire.gamma();
  if (wire.has_degree()) options.machine.degree = wire.degree();
  if (wire.has_tolerance()) options.machine.tolerance = wire.tolerance();

  RETURN_IF_ERROR(Read(kScalings, wire.scaling(), options.columns.scaling));
  RETURN_IF_ERROR(Read(kKernels, wire.kernel(), options.task.kernel));
  RETURN_IF_ERROR(Read(kTypes, wire.type(), options.task.type));
  RETURN_IF_ERROR(Read(kModelFormats, wire.model_format(), options.format));
  RETURN_IF_ERROR(Read(kDateOrders, wire.date_order(), options.columns.date_order));
  if (wire.undersample() != v1::UndersampleOptions::METHOD_UNSPECIFIED ||
      wire.has_undersample_ratio()) {
    model::Undersampling& undersampling = options.balance.undersampling.emplace();
    RETURN_IF_ERROR(Read(kRemedyUndersamplers, wire.undersample(), undersampling.method));
    if (wire.has_undersample_ratio()) undersampling.ratio = wire.undersample_ratio();
  }
  if (wire.has_oversample()) {
    model::Oversampling& oversampling = options.balance.oversampling.emplace();
    ASSIGN_OR_RETURN(oversampling.method, MethodFromWire(wire.oversample().method()));
    if (wire.oversample().has_ratio()) oversampling.ratio = wire.oversample().ratio();
    if (wire.oversample().has_k()) oversampling.k = wire.oversample().k();
    RETURN_IF_ERROR(ReadValues(wire.oversample().values(), oversampling.values));
    ASSIGN_OR_RETURN(oversampling.relevance, ControlPointsOf(wire.oversample().relevance()));
  }
  return options;
}

// Returns whether the default ratio of oversampling is 1. Otherwise it depends on the table.
bool HasRatioOfOne(const model::Remedy& remedy) {
  return !remedy.method || (!remedy.undersampler &&
                            resample::LabelKindOf(*remedy.method) != resample::LabelKind::kSet);
}

// Those of the defaults that tuning shares with training, and that do not depend on the table.
void WriteDefaults(const model::TrainOptions& options, bool ratio_is_one, v1::TrainOptions& wire) {
  wire.set_kernel(Write(kKernels, options.task.kernel));
  wire.set_type(server::ToWire(options.task.type));
  wire.set_model_format(Write(kModelFormats, options.format));
  wire.set_nu(options.machine.nu);
  wire.set_degree(options.machine.degree);
  if (!options.balance.oversampling) return;
  if (ratio_is_one && !options.balance.oversampling->ratio) wire.mutable_oversample()->set_ratio(1);
  wire.mutable_oversample()->set_k(options.balance.oversampling->k);
}

}  // namespace

absl::StatusOr<model::TrainOptions> Resolve(v1::TrainOptions& wire) {
  ASSIGN_OR_RETURN(model::TrainOptions options, TrainingFromWire(wire));
  RETURN_IF_ERROR(model::Validate(options));
  if (wire.has_undersample_ratio() &&
      wire.undersample() == v1::UndersampleOptions::METHOD_UNSPECIFIED) {
    return absl::InvalidArgumentError(
        "`undersample_ratio` is for undersampling; name its method in `undersample`");
  }
  WriteDefaults(options, HasRatioOfOne(model::Remedy::Of(options.balance)), wire);
  if (options.balance.oversampling) {
    wire.mutable_oversample()->set_method(MethodToWire(options.balance.oversampling->method));
  }
  return options;
}

absl::StatusOr<tune::Options> Resolve(v1::TuneOptions& wire) {
  const v1::TrainOptions& shared = wire.train();
  if (shared.has_c() || shared.has_gamma() || shared.folds() != 0 ||
      shared.undersample() != v1::UndersampleOptions::METHOD_UNSPECIFIED ||
      shared.oversample().method() != v1::OversampleOptions::METHOD_UNSPECIFIED) {
    return absl::InvalidArgumentError(
        "a tune job has c, gamma, folds and remedies of its own; leave them unset in its `train`");
  }
  tune::Options options = {.c = {wire.c().begin(), wire.c().end()},
                           .gamma = {wire.gamma().begin(), wire.gamma().end()},
                           .metric = wire.metric(),
                           .threshold = wire.threshold()};
  ASSIGN_OR_RETURN(options.train, TrainingFromWire(shared));
  if (!wire.group().empty()) options.train.columns.group = wire.group();
  if (!wire.positive().empty()) options.train.columns.positive = wire.positive();
  for (const std::string& name : wire.remedies()) {
    ASSIGN_OR_RETURN(options.remedies.emplace_back(), tune::Remedy::Named(name));
  }
  if (wire.has_folds()) options.folds = wire.folds();
  if (wire.has_repeats()) options.repeats = wire.repeats();
  RETURN_IF_ERROR(tune::Validate(options));
  WriteDefaults(options.train, std::ranges::all_of(RemediesOf(options), HasRatioOfOne),
                *wire.mutable_train());
  wire.set_folds(options.folds);
  wire.set_repeats(options.repeats);
  wire.clear_remedies();
  for (const tune::Remedy& remedy : RemediesOf(options)) wire.add_remedies(remedy.name());
  return options;
}

absl::StatusOr<model::ScaleOptions> Resolve(v1::ScaleOptions& wire) {
  model::ScaleOptions options;
  if (wire.has_features()) options.features = {wire.features().lower(), wire.features().upper()};
  if (wire.has_labels()) options.labels = {wire.labels().lower(), wire.labels().upper()};
  RETURN_IF_ERROR(model::Validate(options));
  wire.mutable_features()->set_lower(options.features.lower);
  wire.mutable_features()->set_upper(options.features.upper);
  return options;
}

model::PredictOptions FromWire(const v1::PredictOptions& wire) {
  return {.decision_values = wire.decision_values(),
          .probability = wire.probability(),
          .likeliest = wire.likeliest(),
          .keep = {wire.keep().begin(), wire.keep().end()},
          .null_for_bad_rows = wire.bad_rows() == v1::PredictOptions::BAD_ROWS_NULL,
          .fields = FieldsOf(wire)};
}

absl::StatusOr<model::ExportOptions> FromWire(const v1::ExportOptions& wire) {
  if (wire.format() == v1::MODEL_FORMAT_UNSPECIFIED) {
    return absl::InvalidArgumentError("name the format to export to, with `format`");
  }
  model::ExportOptions options = {.bare = wire.bare()};
  RETURN_IF_ERROR(Read(kModelFormats, wire.format(), options.format));
  return options;
}

v1::TrainOptions::Type ToWire(svm::Type type) { return Write(kTypes, type); }
v1::TrainOptions::Kernel ToWire(svm::KernelKind kind) { return Write(kKernels, kind); }

}  // namespace ballast::server
