// The commands that run a job. Their options come from the protobuf descriptors, so each command
// here only declares its files and its examples.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flags/option_flags.h"
#include "client/cli/output/streams.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

constexpr char kOversampleFooter[] =
    R"(OUT holds the rows of IN, unchanged and in order, then the new rows.

EXAMPLES:
  ballast oversample churn.csv -o balanced.csv --label Churn
  ballast oversample events/ -o balanced.parquet --method adasyn --ratio 0.5
  ballast oversample a9a.xz -o - --count +1=20000 --synthetic-only)";

constexpr char kUndersampleFooter[] = R"(OUT holds the rows that are kept, unchanged and in order.

EXAMPLES:
  ballast undersample payments.parquet -o balanced.parquet --label fraud
  ballast undersample churn.csv -o smaller.csv --method nearmiss --ratio 0.5
  ballast undersample churn.csv -o cleaned.csv --method tomek)";

constexpr char kTrainFooter[] = R"(EXAMPLES:
  ballast train churn.csv -o churn.model --label Churn --class-weight balanced --probability
  ballast train fraud.parquet -o fraud.model --oversample smote --ratio 0.5
  ballast train houses.csv -o price.model --label price --type epsilon-svr --folds 5
  ballast train a9a.xz -o a9a.model -c 10 -g 0.05 --device cuda)";

constexpr char kTuneFooter[] =
    R"(IN must not be oversampled already: each fold is scaled and oversampled from its own training
rows. Between two classes, MODEL predicts at the threshold that did best on the held-out rows.
One-class and precomputed kernels cannot be tuned, and balanced weights are the remedy `weights`.

EXAMPLES:
  ballast tune churn.csv -o churn.model --label Churn --report churn.html
  ballast tune visits.csv --group patient --metric roc_auc --oversample none,weights,adasyn
  ballast tune a9a.xz -c 1,4,16 -g 2^-9,2^-7,2^-5 --oversample none --json)";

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

constexpr char kExplainFooter[] =
    R"(The summary ranks the columns of IN by permutation importance. OUT has each row's prediction, its
score, its reasons, and a column contribution_COL for each column. The contributions are Shapley
values, which add up to the row's score less the mean score of IN.

EXAMPLES:
  ballast explain churn.model held_out.csv --report why.html
  ballast explain churn.model customers.csv -o call_list.csv --top 100 --keep customerID
  ballast explain letters.model letters.csv -o contributions.parquet --target Q)";

constexpr char kExportFooter[] =
    R"(LIBSVM's format holds no scaling and no categories, and only whole numbers as classes. The format
libsvm-ranges is a model's scaling alone, as a file for `svm-scale -r`.

EXAMPLES:
  ballast export churn.model --format onnx -o churn.onnx
  ballast export a9a.model --format libsvm -o a9a.libsvm.model
  ballast export table.model --format libsvm --bare -o table.libsvm.model
  ballast export table.model --format libsvm-ranges -o table.ranges)";

constexpr char kInspectFooter[] =
    R"(This reads all of IN as the other commands would, and writes no file. If IN is a model, in
Ballast's format or LIBSVM's, this describes the model.

EXAMPLES:
  ballast inspect churn.csv
  ballast inspect churn.model
  ballast inspect s3://lake/events/ --label fraud --json)";

// Adds a command with a flag for each of its options. When the command is chosen, `run` is called
// after the options have been put into `arguments.spec`, at the member that `kind` returns.
template <typename Options>
Command AddJobCommand(const Command& parent, const std::string& name, const std::string& help,
                      Options* (v1::JobSpec::*kind)(), Arguments& arguments,
                      const std::function<absl::Status(Arguments&)>& run = RunJob) {
  const auto options = std::make_shared<Options>();
  Command command = parent.Add(name, help, [&arguments, options, kind, run] {
    *(arguments.spec.*kind)() = *options;
    return run(arguments);
  });
  AddOptionFlags(command, *options);
  return command;
}

void AddModelArgument(const Command& command, Arguments& arguments) {
  command.Argument(
      "MODEL", "Read a Ballast or LIBSVM model from this file or URI. Use - for standard input.",
      arguments.model);
}

// The daemon ignores these flags, which someone who has forgotten --type would not notice.
void WarnOfIgnoredFlags(const v1::TrainOptions& options) {
  using Options = v1::TrainOptions;
  const Options::Type type = options.type();
  const bool takes_c = type != Options::NU_SVC && type != Options::ONE_CLASS;
  if (options.has_c() && !takes_c) PrintMessage("warning", "this --type ignores -c");
  if (options.has_nu() && takes_c && type != Options::NU_SVR) {
    PrintMessage("warning", "this --type ignores --nu");
  }
  if (options.has_epsilon() && type != Options::EPSILON_SVR) {
    PrintMessage("warning", "this --type ignores --epsilon");
  }
}

// Refuses a name that promises a format which only the export command writes.
absl::Status CheckModelName(std::string_view name) {
  if (!name.ends_with(".onnx")) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "-o saves the model in Ballast's own format; to get ONNX, convert it afterwards with "
      "`ballast export MODEL --format onnx`");
}

absl::Status RunTrain(const Arguments& arguments) {
  const v1::TrainOptions& options = arguments.spec.train();
  if (options.has_oversample() &&
      options.oversample().method() == v1::OversampleOptions::METHOD_UNSPECIFIED) {
    return absl::InvalidArgumentError(
        "--ratio, -k, --values and --relevance need --oversample METHOD");
  }
  RETURN_IF_ERROR(CheckModelName(arguments.output));
  WarnOfIgnoredFlags(options);
  return RunJob(arguments);
}

absl::Status RunTune(const Arguments& arguments) {
  RETURN_IF_ERROR(CheckModelName(arguments.output));
  WarnOfIgnoredFlags(arguments.spec.tune().train());
  return RunJob(arguments);
}

absl::Status RunExplain(Arguments& arguments) {
  v1::ExplainOptions& options = *arguments.spec.mutable_explain();
  options.set_contributions(!arguments.output.empty());
  if (!options.contributions() &&
      (options.has_top() || options.has_reasons() || !options.keep().empty())) {
    return absl::InvalidArgumentError(
        "--top, --keep and --reasons are for the rows that are written; name the output with -o, "
        "or use -o - for standard output");
  }
  return RunJob(arguments);
}

absl::Status RunExport(Arguments& arguments) {
  arguments.spec.clear_input();
  return RunJob(arguments);
}

}  // namespace

void AddOversampleCommand(const Command& parent, Arguments& arguments) {
  const Command command =
      AddJobCommand(parent, "oversample", "Add rows to the smaller classes of a table.",
                    &v1::JobSpec::mutable_oversample, arguments);
  command.Footer(kOversampleFooter);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

void AddUndersampleCommand(const Command& parent, Arguments& arguments) {
  const Command command =
      AddJobCommand(parent, "undersample", "Remove rows from the larger classes of a table.",
                    &v1::JobSpec::mutable_undersample, arguments);
  command.Footer(kUndersampleFooter);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

void AddTrainCommand(const Command& parent, Arguments& arguments) {
  const Command command = AddJobCommand(parent, "train", "Train a support vector machine.",
                                        &v1::JobSpec::mutable_train, arguments, RunTrain);
  command.Footer(kTrainFooter);
  AddInputFlags(command, arguments);
  AddOutputPathFlag(command, "the model", "MODEL", arguments);
  AddJobFlags(command, arguments);
}

void AddTuneCommand(const Command& parent, Arguments& arguments) {
  const Command command = AddJobCommand(
      parent, "tune", "Find the best C, gamma and remedy for imbalance, and train that model.",
      &v1::JobSpec::mutable_tune, arguments, RunTune);
  command.Footer(kTuneFooter);
  AddInputFlags(command, arguments);
  AddOutputPathFlag(command, "the best model", "MODEL", arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

void AddPredictCommand(const Command& parent, Arguments& arguments) {
  const Command command =
      AddJobCommand(parent, "predict", "Predict the label of each row with a model.",
                    &v1::JobSpec::mutable_predict, arguments);
  command.Footer(kPredictFooter);
  AddModelArgument(command, arguments);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  AddJobFlags(command, arguments);
}

void AddEvaluateCommand(const Command& parent, Arguments& arguments) {
  const Command command = AddJobCommand(parent, "evaluate", "Measure a model on labelled rows.",
                                        &v1::JobSpec::mutable_evaluate, arguments);
  command.Footer(kEvaluateFooter);
  AddModelArgument(command, arguments);
  AddInputFlags(command, arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

void AddExplainCommand(const Command& parent, Arguments& arguments) {
  const Command command =
      AddJobCommand(parent, "explain", "Rank a model's columns, and give the reasons for each row.",
                    &v1::JobSpec::mutable_explain, arguments, RunExplain);
  command.Footer(kExplainFooter);
  AddModelArgument(command, arguments);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

void AddExportCommand(const Command& parent, Arguments& arguments) {
  const Command command = AddJobCommand(parent, "export", "Write a model in another format.",
                                        &v1::JobSpec::mutable_export_, arguments, RunExport);
  command.Footer(kExportFooter);
  AddModelArgument(command, arguments);
  AddOutputPathFlag(command, "the exported model", "FILE", arguments);
  AddJobFlags(command, arguments);
}

void AddInspectCommand(const Command& parent, Arguments& arguments) {
  const Command command = AddJobCommand(
      parent, "inspect", "Show a table's format, columns and classes, or describe a model.",
      &v1::JobSpec::mutable_inspect, arguments);
  command.Footer(kInspectFooter);
  AddInputFlags(command, arguments);
  AddServerFlags(command, arguments);
}

}  // namespace ballast::cli
