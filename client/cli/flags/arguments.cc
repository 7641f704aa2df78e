#include "client/cli/flags/arguments.h"

#include <chrono>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "client/cli/flags/option_flags.h"

namespace ballast::cli {

void AddServerFlags(const Command& command, Arguments& arguments) {
  const Command running = command.Section("RUNNING");
  running.Single(
      {"--server", "HOST:PORT", "Use this daemon in place of a private one.", "BALLAST_SERVER"},
      "UTF-8 text", [&](const std::string& address) {
        arguments.server = address;
        return IsUtf8(address);
      });
  running.Switch("--json", "Print JSON in place of text.", [&] { arguments.json = true; });

  const Command remote = command.Section("WITH --server");
  client::Options& options = arguments.connection;
  remote.Path({"--token-file", "FILE",
               "Read the bearer token from this file. BALLAST_TOKEN gives the token itself."},
              options.token_file);
  remote.Switch("--tls", "Use TLS, and trust the system's certificate authorities.",
                [&] { options.tls = true; });
  remote.Path({"--tls-ca", "FILE", "Use TLS, and trust this certificate authority."},
              options.tls_ca);
  remote.Path({"--tls-cert", "FILE", "Present this certificate, for mutual TLS."},
              options.tls_cert);
  remote.Path({"--tls-key", "FILE", "Read the certificate's private key from this file."},
              options.tls_key);
  remote.Single(
      {"--retry", "SECONDS",
       "Keep trying for this long while the daemon is full or restarting. The default is 60.",
       "BALLAST_RETRY"},
      "a number", [&](const std::string& text) {
        double seconds = 0;
        if (!absl::SimpleAtod(text, &seconds) || !std::isfinite(seconds)) return false;
        options.patience = std::chrono::duration<double>(seconds);
        options.waits_to_connect = seconds > 0;
        return true;
      });
}

void AddJobFlags(const Command& command, Arguments& arguments) {
  AddServerFlags(command, arguments);
  AddOptionFlags(command, arguments.spec);
  command.Section("RUNNING").Switch("--detach",
                                    "Print the job's id, and leave the job running on --server.",
                                    [&] { arguments.detach = true; });
}

void AddInputFlags(const Command& command, Arguments& arguments) {
  command.Argument("IN", "Read this file, folder, Delta table or URI. Use - for standard input.",
                   arguments.input);
  AddOptionFlags(command, *arguments.spec.mutable_input());
}

void AddOutputFlags(const Command& command, Arguments& arguments) {
  command.Path({"-o,--output", "OUT",
                "Save the result to this file or URI, or as a folder of Parquet parts if the name "
                "ends in a slash. Use - for standard output."},
               arguments.output);
  AddOptionFlags(command, arguments.output_options);
}

void AddOutputPathFlag(const Command& command, const std::string& what, const std::string& value,
                       Arguments& arguments) {
  command.Path({"-o,--output", value,
                absl::StrCat("Save ", what, " to this file or URI. Use - for standard output.")},
               arguments.output);
}

void AddReportFlag(const Command& command, Arguments& arguments) {
  command.Path({"--report", "FILE.html", "Also save a report, which is one HTML page with charts."},
               arguments.report);
}

}  // namespace ballast::cli
