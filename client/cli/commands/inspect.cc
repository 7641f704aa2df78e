#include <memory>

#include "client/cli/commands/commands.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

constexpr char kFooter[] = R"(Reads all of IN as the other commands would, and writes no file.

EXAMPLES:
  ballast inspect churn.csv
  ballast inspect s3://lake/events/ --label fraud --json)";

}  // namespace

void AddInspectCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<v1::InspectOptions>();
  const Command command =
      parent.Add("inspect", "Show a table's format, columns and classes", [&arguments, options] {
        *arguments.spec.mutable_inspect() = *options;
        return RunJob(arguments);
      });
  command.Footer(kFooter);
  const Command columns = command.Section("COLUMNS");
  AddLabelFlag(columns, [options](const std::string& column) { options->set_label(column); });
  AddCategoricalFlag(columns,
                     [options](const std::string& column) { options->add_categorical(column); });
  columns.List({"--carry", "COL,..", "Columns that are no features"},
               [options](const std::string& column) { options->add_carry(column); });
  AddInputFlags(command, arguments);
  AddServerFlags(command, arguments);
}

}  // namespace ballast::cli
