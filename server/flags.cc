#include "server/flags.h"

#include <cstdint>
#include <limits>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/version.h"

namespace ballast::server {
namespace {

constexpr int kMaxThreads = 4096;
constexpr absl::Duration kMaxRetention = absl::Hours(10 * 365 * 24);

template <typename Bytes>
void AddSize(CLI::App& app, const char* name, Bytes& bytes, const char* help) {
  app.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->check(CLI::Range(kMiB, std::numeric_limits<int64_t>::max()))
      ->option_text("SIZE");
}

void AddCount(CLI::App& app, const char* name, int& count, int most, const char* help) {
  app.add_option(name, count, help)
      ->check(CLI::Range(1, most))
      ->option_text(absl::StrCat("N [", count, "]"));
}

void AddAccess(CLI::App& app, Daemon::Options& options) {
  CLI::Option* listen =
      app.add_option("--listen", options.listen, "HOST:PORT or unix:PATH; port 0 picks a free one")
          ->option_text(absl::StrCat("ADDRESS [", options.listen, "]"));
  CLI::Option* http =
      app.add_option_function<std::string>(
             "--http", [&](const std::string& text) { options.http = text == "off" ? "" : text; },
             "HOST:PORT for /metrics, or off")
          ->option_text(absl::StrCat("ADDRESS [", Daemon::kDefaultHttp, "]"));
  CLI::Option* allow =
      app.add_option("--allow", options.allow, "Files and folders that jobs may read and write")
          ->option_text("PATH ...");
  app.add_flag("--allow-unauthenticated", options.allow_unauthenticated,
               "Listen beyond loopback, although anyone who can connect can then use the daemon");
  app.add_flag("--private", options.is_private,
               "Serve only the parent process, until standard input closes")
      ->excludes(listen, http, allow);
}

void AddResources(CLI::App& app, Daemon::Options& options) {
  app.add_option("--state-dir", options.state_dir,
                 "Where uploads and results are kept; by default a temporary folder")
      ->option_text("DIR");
  const auto set_retention = [&](const std::string& text) {
    if (!absl::ParseDuration(text, &options.retention) ||
        options.retention <= absl::ZeroDuration() || options.retention > kMaxRetention) {
      throw CLI::ValidationError("--retention", "use a time such as 90s, 30m or 12h");
    }
  };
  app.add_option_function<std::string>("--retention", set_retention,
                                       "How long finished jobs and unused datasets are kept")
      ->option_text(absl::StrCat("TIME [", absl::FormatDuration(options.retention), "]"));
  AddCount(app, "--threads", options.threads, kMaxThreads, "Threads that all jobs share");
  AddCount(app, "--workers", options.workers, kMaxThreads, "Jobs that run at once");
  AddCount(app, "--max-queued-jobs", options.max_queued_jobs, std::numeric_limits<int>::max(),
           "Jobs that may wait for a worker");
  AddSize(app, "--device-memory", options.device_memory,
          "Working memory that jobs share on each device, such as 8GiB; by default 90% of a GPU");
  AddSize(app, "--host-memory", options.host_memory,
          "Memory that one job may plan to hold; by default 75% of the machine's");
}

}  // namespace

std::variant<Daemon::Options, int> ParseFlags(int argc, const char* const* argv) {
  Daemon::Options options;
  CLI::App app("Serves oversampling and SVM jobs over gRPC.", "ballastd");
  app.set_version_flag("--version", absl::StrCat("ballastd ", Version()));
  AddAccess(app, options);
  AddResources(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  return options;
}

}  // namespace ballast::server
