#include <memory>

#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flags/train_flags.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

constexpr char kNewCategoriesHelp[] = "Go on even if a column holds none of the model's categories";
using Options = v1::TrainOptions;

constexpr char kTrainFooter[] = R"(EXAMPLES:
  ballast train churn.csv -o churn.model --label Churn --class-weight balanced --probability
  ballast train fraud.parquet -o fraud.model --oversample smote --ratio 0.5
  ballast train houses.csv -o price.model --label price --type epsilon-svr --folds 5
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
  ballast evaluate churn.model held_out.csv --report held_out.html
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

}  // namespace

void AddTrainCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  const Command command = parent.Add(
      "train", "Train a support vector machine", [&arguments, options]() -> absl::Status {
        if (options->has_oversample() &&
            options->oversample().method() == v1::OversampleOptions::METHOD_UNSPECIFIED) {
          return absl::InvalidArgumentError("--ratio and -k need --oversample METHOD");
        }
        RETURN_IF_ERROR(CheckModelName(arguments.output));
        WarnOfIdleFlags(*options);
        *arguments.spec.mutable_train() = *options;
        return RunJob(arguments);
      });
  command.Footer(kTrainFooter);
  command.Path({"-o,--output", "MODEL", "A file, a URI, or - for standard output"},
               arguments.output);
  const Command model = command.Section("MODEL");
  model.Number({"-c,--cost", "C",
                "The cost of a row on the wrong side of the margin (default 1, or for regression "
                "the label's standard deviation)"},
               [options](double c) { options->set_c(c); });
  model.Number(
      {"-g,--gamma", "GAMMA", "The kernel's scale (default 1 / the features' total variance)"},
      [options](double gamma) { options->set_gamma(gamma); });
  AddMachineFlags(model, *options);
  AddMethodFlag(command.Section("NEW ROWS"), {"--oversample", "METHOD", "Also train on new rows"},
                [options](auto method) { options->mutable_oversample()->set_method(method); });
  AddGrowthFlags(command.Section("NEW ROWS"), *options);
  const Command solving = command.Section("SOLVING");
  solving.Integer({"--folds", "N", "Also cross-validate, with N folds"},
                  [options](int32_t folds) { options->set_folds(folds); });
  AddGroupFlags(solving, *options);
  AddSolverFlags(solving, *options);
  solving.Switch("--keep-unconverged", "On giving up, keep the model as it stands, with a warning",
                 [options](bool on) { options->set_keep_unconverged(on); });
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
  command.Switch("--probability", "Add each class's probability",
                 [options](bool on) { options->set_probability(on); });
  command.Switch("--decision-values", "Add the decision values: one for each pair of classes",
                 [options](bool on) { options->set_decision_values(on); });
  command.Switch("--ignore-label", "Do not compare the predictions with the label column",
                 [options](bool on) { options->set_ignore_label(on); });
  command.Switch("--allow-new-categories", kNewCategoriesHelp,
                 [options](bool on) { options->set_allow_new_categories(on); });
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
  AddPositiveFlag(command, [options](const std::string& label) { options->set_positive(label); });
  AddAllowSyntheticFlag(command, [options](bool on) { options->set_allow_synthetic(on); });
  command.Switch("--allow-new-categories", kNewCategoriesHelp,
                 [options](bool on) { options->set_allow_new_categories(on); });
  AddReportFlag(command, arguments);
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
