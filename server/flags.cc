#include "server/flags.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

// CLI11 runs once, and is slow to optimise.
#ifdef __clang__
#pragma clang optimize off
#endif
#include "CLI/CLI.hpp"
#ifdef __clang__
#pragma clang optimize on
#endif
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

#include "base/arithmetic.h"
#include "base/version.h"
#include "server/jobs/job_manager.h"
#include "server/serve.h"

namespace ballast::server {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxCount = std::numeric_limits<int>::max();
constexpr absl::Duration kMaxTime = absl::Hours(10 * 365 * 24);
// A private daemon takes none of this group.
constexpr char kServing[] = "SERVING";
constexpr char kFooter[] =
    "Each flag can be set in the environment too: --state-dir is BALLASTD_STATE_DIR.";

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

void AddTime(CLI::App& app, const char* name, absl::Duration& time, const char* help,
             absl::Duration least = absl::Milliseconds(1)) {
  const auto set = [name, least, &time](const std::string& text) {
    if (!absl::ParseDuration(text, &time) || time < least) {
      throw CLI::ValidationError(name, "use a time such as 90s, 30m or 12h");
    }
    if (time > kMaxTime) {
      throw CLI::ValidationError(name, absl::StrCat("use at most ", absl::FormatDuration(kMaxTime),
                                                    ", which is ten years"));
    }
  };
  app.add_option_function<std::string>(name, set, help)
      ->option_text(time > kMaxTime ? "TIME"
                                    : absl::StrCat("TIME [", absl::FormatDuration(time), "]"));
}

void AddServing(CLI::App& app, Daemon::Options& options) {
  app.add_option("--listen", options.listen,
                 "Serve gRPC at HOST:PORT or unix:PATH. Port 0 picks a free port.")
      ->option_text(absl::StrCat("ADDRESS [", options.listen, "]"));
  app.add_option_function<std::string>(
         "--http", [&](const std::string& text) { options.http = text == "off" ? "" : text; },
         "Serve /metrics, /healthz and /readyz at HOST:PORT. Give off to serve none.")
      ->option_text(absl::StrCat("ADDRESS [", Daemon::kDefaultHttp, "]"));
  app.add_option(
         "--advertise", options.advertise,
         "Tell clients to reach this daemon at this address. Set it behind a load balancer.")
      ->option_text("ADDRESS");
  const auto add_file = [&](const char* name, auto& path, const char* help) {
    app.add_option(name, path, help)->option_text("FILE");
  };
  add_file("--tls-cert", options.tls.certificate, "Serve TLS with this PEM certificate chain.");
  add_file("--tls-key", options.tls.key, "Read the private key of --tls-cert from this PEM file.");
  add_file("--tls-client-ca", options.tls.client_ca,
           "Admit only clients with a certificate that this authority has signed.");
  add_file("--token-file", options.token_file,
           "Admit only callers with a bearer token from this file. Each line is NAME TOKEN.");
  app.add_flag("--allow-unauthenticated", options.allow_unauthenticated,
               "Serve anyone who can connect, and not only the daemon's own user.");
  const auto add_places = [&](const char* name, auto& places, const char* help) {
    app.add_option(name, places, help)->option_text("PATH_OR_URI ...");
  };
  add_places("--allow", options.allow,
             "Let jobs read and create files under these folders or object-store prefixes, and "
             "replace the files that their caller wrote. {caller} stands for the caller's name.");
  add_places("--allow-read", options.allow_read,
             "Let jobs read files under these folders or prefixes, but write none.");
  add_places("--allow-replace", options.allow_replace,
             "Let jobs read, create and replace any file under these folders or prefixes.");
  app.add_option("--admin", options.admin,
                 "Let these callers list, cancel and delete everybody's jobs and datasets.")
      ->option_text("NAME ...");
  app.add_option("--max-priority", options.max_priority,
                 "Limit the priority of callers that are not administrators. The default is 0 if "
                 "callers have names.")
      ->check(CLI::Range(-JobManager::kMaxPriority, JobManager::kMaxPriority))
      ->option_text("N");
  AddSize(app, "--caller-quota", options.caller_quota,
          "Limit what one caller may keep in the state folder. By default, each of several callers "
          "may use half of the room that the others leave.");
  app.add_option("--state-dir", options.state_dir,
                 "Keep datasets, jobs and results in this folder, so that they survive restarts "
                 "and crashes.")
      ->option_text("DIR");
  app.add_flag("--recover", options.recover,
               "If the state folder's journal is damaged, keep the intact records and move all "
               "other files to lost/.");
  AddTime(app, "--idle-timeout", options.idle_timeout,
          "Cancel an upload or a download that moves nothing for this long.");
  AddTime(app, "--drain", options.drain, "After SIGTERM, give running jobs this long to finish.",
          absl::ZeroDuration());
}

void AddResources(CLI::App& app, Daemon::Options& options) {
  AddCount(app, "--threads", options.threads, kMaxThreads,
           "Compute with this many threads, which all jobs share.");
  app.add_option("--workers", options.workers,
                 "Run this many jobs at once, not counting small ones. The default is 2 for each "
                 "GPU, and at least 4.")
      ->check(CLI::Range(1, kMaxThreads))
      ->option_text("N");
  AddCount(app, "--max-queued-jobs", options.max_queued_jobs, kMaxCount,
           "Refuse new jobs while this many are waiting.");
  AddCount(app, "--max-streams", options.max_streams, kMaxCount,
           "Allow this many uploads, watches and downloads at once.");
  app.add_flag("--require-gpu", options.require_gpu,
               "Refuse to start if no GPU is found, in place of working on the CPU.");
  AddSize(app, "--device-memory", options.device_memory,
          "Let jobs share this much memory on each device, such as 8GiB. The default is 90% of "
          "a GPU's free memory.");
  AddSize(app, "--host-memory", options.host_memory,
          "Let jobs and results share this much host memory. The default is 75% of the machine's.");
  AddSize(app, "--disk-quota", options.disk_quota, "Limit the size of the state folder.");
  AddTime(app, "--retention", options.retention,
          "Keep finished jobs and unused datasets for this long.");
  AddTime(app, "--ageing", options.ageing,
          "Raise a job's priority by one each time that it has waited this long.");
  AddTime(app, "--queue-timeout", options.queue_timeout,
          "Fail a job that has waited for longer than this.");
  AddTime(app, "--run-timeout", options.run_timeout,
          "Fail a job that has run for longer than this.");
}

// The command line, after a flag for each variable whose own flag is absent. CLI11's way would pass
// over a bad value in silence.
std::vector<std::string> WithEnvironment(const CLI::App& app,
                                         const std::vector<std::string>& given) {
  const auto has = [&](const std::string& flag) {
    return std::ranges::any_of(given, [&](const std::string& word) {
      return word == flag || word.starts_with(flag + "=");
    });
  };
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options()) {
    const std::string& name = option->get_lnames().front();
    if (name == "help" || name == "version" || name == "private" || has("--" + name)) continue;
    if (has("--private") && option->get_group() == kServing) continue;
    const std::string variable =
        "BALLASTD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (value == nullptr) continue;
    const char separator = option->get_items_expected_max() > 1 ? ',' : '\0';
    for (const std::string_view item : absl::StrSplit(value, separator, absl::SkipEmpty())) {
      words.push_back(absl::StrCat("--", name, "=", item));
    }
  }
  words.insert(words.end(), given.begin(), given.end());
  return words;
}

}  // namespace

std::variant<Daemon::Options, int> ParseFlags(int argc, const char* const* argv) {
  Daemon::Options options;
  CLI::App app("Serves oversampling and SVM jobs over gRPC.", "ballastd");
  app.footer(kFooter);
  app.set_version_flag("--version", absl::StrCat("ballastd ", Version()));
  CLI::Option* is_private =
      app.add_flag("--private", options.is_private,
                   "Serve only the parent process, until standard input closes.");
  const auto set_format = [&](const std::string& text) {
    options.log_format = text == "json" ? LogFormat::kJson : LogFormat::kText;
  };
  app.add_option_function<std::string>("--log-format", set_format,
                                       "Write log lines in this format.")
      ->check(CLI::IsMember({"text", "json"}))
      ->option_text("text|json [text]");
  app.option_defaults()->group(kServing);
  AddServing(app, options);
  app.option_defaults()->group("RESOURCES");
  AddResources(app, options);
  try {
    std::vector<std::string> words = WithEnvironment(app, {argv + 1, argv + argc});
    std::ranges::reverse(words);  // As CLI11 takes them.
    app.parse(words);
    for (const CLI::Option* option : app.get_options()) {
      if (options.is_private && option->get_group() == kServing && !option->empty()) {
        throw CLI::ExcludesError(is_private->get_name(), option->get_name());
      }
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  return options;
}

}  // namespace ballast::server
