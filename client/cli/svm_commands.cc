#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/numbers.h"

#include "client/cli/commands.h"
#include "client/cli/run_job.h"
#include "client/cli/streams.h"

namespace ballast::cli {
namespace {

using Options = v1::TrainOptions;

constexpr char kTrainFooter[] = R"(EXAMPLES:
  ballast train churn.csv -o churn.model --label Churn --class-weight balanced --probability
  ballast train houses.csv -o price.model --label price --type epsilon-svr -c 100 --folds 5
  ballast train a9a.xz -o a9a.model -c 10 -g 0.05 --device cuda)";

constexpr char kPredictFooter[] =
    R"(OUT has a row for each row of IN, with a column `prediction`. Where IN has labels, the summary
shows the accuracy and each class's recall, or the mean squared error.

EXAMPLES:
  ballast predict churn.model customers.csv -o predictions.csv --probability
  ballast predict churn.model held_out.csv -o /dev/null)";

constexpr char kEvaluateFooter[] =
    R"(IN must have the model's label column, and rows that neither training nor oversampling has seen.

EXAMPLES:
  ballast evaluate churn.model held_out.csv
  ballast evaluate churn.model held_out.csv --positive Yes --json | jq .evaluate.metrics)";

constexpr char kExportFooter[] =
    R"(LIBSVM's format holds no scaling and no categories, and only whole numbers as classes. The format
libsvm-ranges is a model's scaling alone, as a file for `svm-scale -r`.

EXAMPLES:
  ballast export churn.model --format onnx -o churn.onnx
  ballast export a9a.model --format libsvm -o a9a.libsvm.model
  ballast export table.model --format libsvm --bare -o table.libsvm.model
  ballast export table.model --format libsvm-ranges -o table.ranges)";

constexpr char kModelHelp[] = "A model of Ballast's or LIBSVM's: a file, a URI, or -";

bool ParseClassWeight(const std::string& text, Options& options) {
  if (text == "balanced") {
    options.set_balanced(true);
    return true;
  }
  const auto assignment = SplitAssignment(text);
  if (!assignment) return false;
  double& weight = (*options.mutable_class_weights())[assignment->first];
  return absl::SimpleAtod(assignment->second, &weight) && std::isfinite(weight);
}

void AddModelFlags(const Command& command, Options& options) {
  command.Choice<Options::Type>({"--type", "TYPE", "The kind of machine (default c-svc)"},
                                {{"c-svc", Options::C_SVC},
                                 {"nu-svc", Options::NU_SVC},
                                 {"one-class", Options::ONE_CLASS},
                                 {"epsilon-svr", Options::EPSILON_SVR},
                                 {"nu-svr", Options::NU_SVR}},
                                [&](Options::Type type) { options.set_type(type); });
  command.Choice<Options::Kernel>({"--kernel", "KERNEL", "How alike two rows are (default rbf)"},
                                  {{"rbf", Options::RBF},
                                   {"linear", Options::LINEAR},
                                   {"polynomial", Options::POLYNOMIAL},
                                   {"sigmoid", Options::SIGMOID},
                                   {"precomputed", Options::PRECOMPUTED}},
                                  [&](Options::Kernel kernel) { options.set_kernel(kernel); });
  command.Number(
      {"-c,--cost", "C", "The cost of a row on the wrong side of the margin (default 1)"},
      [&](double c) { options.set_c(c); });
  command.Number({"--nu", "NU",
                  "For nu-svc, one-class and nu-svr: at most this share of the rows are errors "
                  "(default 0.5)"},
                 [&](double nu) { options.set_nu(nu); });
  command.Number(
      {"--epsilon", "E", "For epsilon-svr: errors up to this cost nothing (default 0.1)"},
      [&](double epsilon) { options.set_epsilon(epsilon); });
  command.Number({"-g,--gamma", "GAMMA", "The kernel's scale (default 1 / features)"},
                 [&](double gamma) { options.set_gamma(gamma); });
  command.Integer({"--degree", "N", "Of the polynomial kernel (default 3)"},
                  [&](int32_t degree) { options.set_degree(degree); });
  command.Number({"--coef0", "R", "The constant of the polynomial and sigmoid kernels (default 0)"},
                 [&](double coef0) { options.set_coef0(coef0); });
  command.ByLabel({"--class-weight", "balanced|LABEL=W",
                   "Multiply C so that all classes weigh the same, or by W for one; repeatable"},
                  [&](const std::string& text) { return ParseClassWeight(text, options); });
  command.Switch("--probability", "Also fit probabilities, for `predict --probability`",
                 [&](bool on) { options.set_probability(on); });
}

void AddSolverFlags(const Command& command, Options& options) {
  command.Integer({"--folds", "N", "Also cross-validate, with N folds"},
                  [&](int32_t folds) { options.set_folds(folds); });
  command.Unsigned({"--seed", "N", "Shuffles the rows for --folds and --probability (default 0)"},
                   [&](uint64_t seed) { options.set_seed(seed); });
  command.Number({"--tolerance", "E", "Stop this close to optimality (default 0.001)"},
                 [&](double tolerance) { options.set_tolerance(tolerance); });
  command.Unsigned(
      {"--max-iterations", "N",
       "Give up after N steps on one problem (default 100 a row, or 10 million)"},
      [&](uint64_t steps) {
        options.set_max_iterations(std::min<uint64_t>(steps, std::numeric_limits<int64_t>::max()));
      });
  command.Number({"--max-seconds", "S", "Give up after solving for this long"},
                 [&](double seconds) { options.set_max_seconds(seconds); });
  command.Switch("--keep-unconverged", "On giving up, keep the model as it stands, with a warning",
                 [&](bool on) { options.set_keep_unconverged(on); });
}

// The daemon ignores them, which someone who has forgotten --type would not notice.
void WarnOfIdleFlags(const Options& options) {
  const Options::Type type = options.type();
  const bool takes_c = type != Options::NU_SVC && type != Options::ONE_CLASS;
  if (options.has_c() && !takes_c) Tell("warning", "this --type ignores -c");
  if (options.has_nu() && takes_c && type != Options::NU_SVR) {
    Tell("warning", "this --type ignores --nu");
  }
  if (options.has_epsilon() && type != Options::EPSILON_SVR) {
    Tell("warning", "this --type ignores --epsilon");
  }
}

void AddColumnFlags(const Command& command, Options& options) {
  AddLabelFlag(command, [&](const std::string& column) { options.set_label(column); });
  AddCategoricalFlag(command, [&](const std::string& column) { options.add_categorical(column); });
  command.List({"--carry", "COL,..", "Columns to leave out of the model"},
               [&](const std::string& column) { options.add_carry(column); });
  command.Text({"--weight", "COL", "A column with each row's factor of C"},
               [&](const std::string& column) { options.set_weight(column); });
  AddScaleFlag(command, "Scale numbers (default standard, but none for sparse rows)",
               [&](v1::Scaling scaling) { options.set_scaling(scaling); });
}

}  // namespace

void AddTrainCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  const Command command =
      parent.Add("train", "Train a support vector machine", [&arguments, options] {
        WarnOfIdleFlags(*options);
        *arguments.spec.mutable_train() = *options;
        return RunJob(arguments);
      });
  command.Footer(kTrainFooter);
  command.Path({"-o,--output", "MODEL", "A file, a URI, or - for standard output"},
               arguments.output);
  AddModelFlags(command.Section("MODEL"), *options);
  AddSolverFlags(command.Section("SOLVING"), *options);
  AddColumnFlags(command.Section("COLUMNS"), *options);
  AddInputFlags(command, arguments);
  AddJobFlags(command, arguments);
}

void AddPredictCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<v1::PredictOptions>();
  const Command command =
      parent.Add("predict", "Predict the label of each row with a model", [&arguments, options] {
        *arguments.spec.mutable_predict() = *options;
        return RunJob(arguments);
      });
  command.Footer(kPredictFooter);
  command.Argument("MODEL", kModelHelp, arguments.model);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  command.Switch("--probability", "Add each class's probability, and predict the likeliest",
                 [options](bool on) { options->set_probability(on); });
  command.Switch("--decision-values", "Add the decision values: one for each pair of classes",
                 [options](bool on) { options->set_decision_values(on); });
  AddJobFlags(command, arguments);
}

void AddEvaluateCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<v1::EvaluateOptions>();
  const Command command =
      parent.Add("evaluate", "Measure a model on labelled rows", [&arguments, options] {
        *arguments.spec.mutable_evaluate() = *options;
        return RunJob(arguments);
      });
  command.Footer(kEvaluateFooter);
  command.Argument("MODEL", kModelHelp, arguments.model);
  AddInputFlags(command, arguments);
  command.Text({"--positive", "LABEL", "Of two classes, the one looked for (default: the smaller)"},
               [options](const std::string& label) { options->set_positive(label); });
  AddJobFlags(command, arguments);
}

void AddExportCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<v1::ExportOptions>();
  const Command command =
      parent.Add("export", "Write a model in another format", [&arguments, options] {
        *arguments.spec.mutable_export_() = *options;
        arguments.spec.clear_input();
        return RunJob(arguments);
      });
  command.Footer(kExportFooter);
  command.Argument("MODEL", kModelHelp, arguments.model);
  command.Path({"-o,--output", "FILE", "A file, a URI, or - for standard output"},
               arguments.output);
  command.Choice<v1::ModelFormat>(
      {"--format", "FORMAT", "The format of FILE"},
      {{"libsvm", v1::MODEL_FORMAT_LIBSVM},
       {"onnx", v1::MODEL_FORMAT_ONNX},
       {"libsvm-ranges", v1::MODEL_FORMAT_LIBSVM_RANGES},
       {"ballast", v1::MODEL_FORMAT_BALLAST}},
      [options](v1::ModelFormat format) { options->set_format(format); });
  command.Switch("--bare", "Leave out what the format cannot hold, with a warning",
                 [options](bool on) { options->set_bare(on); });
  AddJobFlags(command, arguments);
}

}  // namespace ballast::cli
