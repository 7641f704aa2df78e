#include <cmath>

#include "absl/strings/numbers.h"

#include "client/cli/commands.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

using Options = v1::TrainOptions;

constexpr char kTrainFooter[] = R"(EXAMPLES:
  ballast train churn.csv -o churn.model --label Churn --class-weight balanced
  ballast train a9a.xz -o a9a.model -c 10 -g 0.05 --device cuda)";

constexpr char kPredictFooter[] =
    R"(OUT has a row for each row of IN, with a column `prediction`. Where IN has labels, the summary
shows the accuracy and each class's recall.

EXAMPLES:
  ballast predict churn.model customers.csv -o predictions.csv
  ballast predict churn.model held_out.csv -o /dev/null)";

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
  enum class Type { kCSvc };
  command.Choice<Type>({"--type", "TYPE", "The kind of machine (default c-svc)"},
                       {{"c-svc", Type::kCSvc}}, [](Type /*only*/) {});
  command.Choice<Options::Kernel>({"--kernel", "KERNEL", "How alike two rows are (default rbf)"},
                                  {{"rbf", Options::RBF},
                                   {"linear", Options::LINEAR},
                                   {"polynomial", Options::POLYNOMIAL},
                                   {"sigmoid", Options::SIGMOID}},
                                  [&](Options::Kernel kernel) { options.set_kernel(kernel); });
  command.Number(
      {"-c,--cost", "C", "The cost of a row on the wrong side of the margin (default 1)"},
      [&](double c) { options.set_c(c); });
  command.Number({"-g,--gamma", "GAMMA", "The kernel's scale (default 1 / features)"},
                 [&](double gamma) { options.set_gamma(gamma); });
  command.Integer({"--degree", "N", "Of the polynomial kernel (default 3)"},
                  [&](int32_t degree) { options.set_degree(degree); });
  command.Number({"--coef0", "R", "The constant of the polynomial and sigmoid kernels (default 0)"},
                 [&](double coef0) { options.set_coef0(coef0); });
  command.Number({"--tolerance", "E", "Stop this close to optimality (default 0.001)"},
                 [&](double tolerance) { options.set_tolerance(tolerance); });
  command.ByLabel({"--class-weight", "balanced|LABEL=W",
                   "Multiply C so that all classes weigh the same, or by W for one; repeatable"},
                  [&](const std::string& text) { return ParseClassWeight(text, options); });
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
      parent.Add("train", "Train a support vector classifier", [&arguments, options] {
        *arguments.spec.mutable_train() = *options;
        return RunJob(arguments);
      });
  command.Footer(kTrainFooter);
  command.Path({"-o,--output", "MODEL", "A file, a URI, or - for standard output"},
               arguments.output);
  AddModelFlags(command.Section("MODEL"), *options);
  AddColumnFlags(command.Section("COLUMNS"), *options);
  AddInputFlags(command, arguments);
  AddJobFlags(command, arguments);
}

void AddPredictCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<v1::PredictOptions>();
  const Command command =
      parent.Add("predict", "Predict the class of each row with a model", [&arguments, options] {
        *arguments.spec.mutable_predict() = *options;
        return RunJob(arguments);
      });
  command.Footer(kPredictFooter);
  command.Argument("MODEL", "What `ballast train` wrote: a file, a URI, or -", arguments.model);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  command.Switch("--decision-values", "Add a column of decision values for each pair of classes",
                 [options](bool on) { options->set_decision_values(on); });
  AddJobFlags(command, arguments);
}

}  // namespace ballast::cli
