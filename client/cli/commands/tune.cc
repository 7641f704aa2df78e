#include <cmath>
#include <memory>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flags/train_flags.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

using Options = v1::TuneOptions;

constexpr char kFooter[] =
    R"(IN must not be oversampled already: each fold is scaled and oversampled from its own training
rows. Between two classes, MODEL predicts at the threshold that did best on the held-out rows.
One-class and precomputed kernels cannot be tuned, and balanced weights are the remedy `weights`.

EXAMPLES:
  ballast tune churn.csv -o churn.model --label Churn --report churn.html
  ballast tune visits.csv --group patient --metric roc_auc --oversample none,weights,adasyn
  ballast tune a9a.xz -c 1,4,16 -g 2^-9,2^-7,2^-5 --oversample none --json)";

// Between commas, each as a number or as 2^N.
bool ParseNumbers(const std::string& text, google::protobuf::RepeatedField<double>& numbers) {
  for (std::string_view item : absl::StrSplit(text, ',')) {
    const bool is_power = absl::ConsumePrefix(&item, "2^");
    double value = 0;
    if (!absl::SimpleAtod(item, &value) || !std::isfinite(value)) return false;
    numbers.Add(is_power ? std::exp2(value) : value);
  }
  return true;
}

void AddGridFlags(const Command& command, Options& options) {
  command.Repeated(
      {"-c,--cost", "C,..", "The costs, as 0.5 or 2^-1 (default 0.25,1,4,16)"},
      [&](const std::string& text) { return ParseNumbers(text, *options.mutable_c()); });
  command.Repeated(
      {"-g,--gamma", "GAMMA,..",
       "The kernel's scales (default: four, about 1 / the features' total variance)"},
      [&](const std::string& text) { return ParseNumbers(text, *options.mutable_gamma()); });
  command.List(
      {"--oversample", "REMEDY,..",
       "Each none, weights or a method of `oversample` (default none,weights,random,smote)"},
      [&](const std::string& remedy) { options.add_remedies(remedy); });
  AddGrowthFlags(command, *options.mutable_train());
}

void AddFoldFlags(const Command& command, Options& options) {
  command.Integer({"--folds", "N", "The number of folds (default 5)"},
                  [&](int32_t folds) { options.set_folds(folds); });
  command.Integer({"--repeats", "N", "How often the rows are shuffled into folds (default 1)"},
                  [&](int32_t repeats) { options.set_repeats(repeats); });
  AddGroupFlags(command, *options.mutable_train());
  command.Text({"--metric", "NAME",
                "What ranks them: average_precision (default for two classes), balanced_accuracy "
                "(for more), roc_auc, f1, g_mean, mcc or accuracy; for regression "
                "mean_squared_error (default), root_mean_squared_error, mean_absolute_error or r2"},
               [&](const std::string& metric) { options.set_metric(metric); });
}

}  // namespace

void AddTuneCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  const Command command =
      parent.Add("tune", "Find the best C, gamma and remedy for imbalance, and train that model",
                 [&arguments, options]() -> absl::Status {
                   RETURN_IF_ERROR(CheckModelName(arguments.output));
                   WarnOfIdleFlags(options->train());
                   *arguments.spec.mutable_tune() = *options;
                   return RunJob(arguments);
                 });
  command.Footer(kFooter);
  command.Path({"-o,--output", "MODEL", "Save the winner: a file, a URI, or - for standard output"},
               arguments.output);
  AddReportFlag(command, arguments);
  AddGridFlags(command.Section("CANDIDATES"), *options);
  AddFoldFlags(command.Section("SCORING"), *options);
  AddMachineFlags(command.Section("MODEL"), *options->mutable_train());
  AddSolverFlags(command.Section("SOLVING"), *options->mutable_train());
  AddColumnFlags(command.Section("COLUMNS"), *options->mutable_train());
  AddInputFlags(command, arguments);
  AddJobFlags(command, arguments);
}

}  // namespace ballast::cli
