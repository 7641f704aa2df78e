// The ballast command. docs/reference/cli.md is its manual.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <string>

#include "absl/log/globals.h"

#include "base/exceptions.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "client/cli/commands/commands.h"
#include "client/cli/flags/command_line.h"
#include "client/cli/flags/option_fields.h"
#include "client/cli/interrupt.h"
#include "client/cli/libsvm/tools.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {
namespace {

constexpr int kExitBadInput = 2;

constexpr char kFooter[] = R"(Each command runs a daemon of its own, unless --server names one.

EXAMPLES:
  ballast oversample train.csv -o balanced.csv
  ballast tune train.csv -o fraud.model --report fraud.html
  ballast predict fraud.model test.csv -o predictions.csv
  ballast explain fraud.model test.csv -o suspects.csv --top 100 --keep payment_id)";

// Keeps a socket or a file from taking the number of a standard stream that is closed.
void ReserveStandardStreams() {
  int fd = 0;
  do {
    fd = open("/dev/null", O_RDONLY);
  } while (fd >= 0 && fd <= STDERR_FILENO);
  close(fd);
}

absl::Status Run(int argc, const char* const* argv) try {
  if (const auto status = RunLibsvmTool(argc, argv)) return *status;
  CommandLine line("ballast", "Balances imbalanced tables and trains support vector machines.",
                   std::string(Version()));
  Arguments arguments;
  const Command root = line.root();
  root.Footer(kFooter);
  AddOversampleCommand(root, arguments);
  AddUndersampleCommand(root, arguments);
  AddTrainCommand(root, arguments);
  AddPredictCommand(root, arguments);
  AddEvaluateCommand(root, arguments);
  AddExplainCommand(root, arguments);
  AddTuneCommand(root, arguments);
  AddExportCommand(root, arguments);
  AddInspectCommand(root, arguments);
  AddDevicesCommand(root, arguments);
  AddJobsCommand(root, arguments);
  ListLibsvmTools(root);
  ASSIGN_OR_RETURN(const Action action, line.Parse(argc, argv));
  return action();
} catch (...) {
  return ExceptionToStatus(std::current_exception());
}

int ExitCode(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return EXIT_SUCCESS;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return kExitBadInput;
    default:
      return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace ballast::cli

int main(int argc, char** argv) {
  namespace cli = ballast::cli;
  cli::ReserveStandardStreams();
  // gRPC would log to the terminal. It lowers this level again if GRPC_VERBOSITY asks.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  cli::InterruptToken();
  const absl::Status status = cli::Run(argc, argv);
  if (!status.ok()) cli::PrintMessage("error", cli::SpellAsFlags(status.message()));
  return cli::ExitCode(status);
}
