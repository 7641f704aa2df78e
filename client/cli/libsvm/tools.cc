#include "client/cli/libsvm/tools.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "client/cli/libsvm/argument_parser.h"
#include "client/cli/libsvm/help.h"
#include "client/cli/libsvm/printed_lines.h"
#include "client/cli/location.h"
#include "client/cli/output/destination.h"
#include "client/cli/output/overwrite_checks.h"
#include "client/cli/output/streams.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

using v1::TrainOptions;

constexpr int32_t kMostInt = std::numeric_limits<int32_t>::max();
// Ballast's own flags that take no value.
constexpr std::string_view kSwitches[] = {"--tls", "--json", "--detach"};
// By LIBSVM's numbers.
constexpr TrainOptions::Type kTypes[] = {TrainOptions::C_SVC, TrainOptions::NU_SVC,
                                         TrainOptions::ONE_CLASS, TrainOptions::EPSILON_SVR,
                                         TrainOptions::NU_SVR};
constexpr TrainOptions::Kernel kKernels[] = {TrainOptions::LINEAR, TrainOptions::POLYNOMIAL,
                                             TrainOptions::RBF, TrainOptions::SIGMOID,
                                             TrainOptions::PRECOMPUTED};

template <typename T, typename Set>
absl::Status Take(const absl::StatusOr<T>& value, const Set& set) {
  if (value.ok()) set(*value);
  return value.status();
}

absl::Status TakeTrainOption(const std::string& option, LibsvmArguments& words,
                             TrainOptions& options) {
  if (option == "-s") return Take(words.Whole(0, 4), [&](int s) { options.set_type(kTypes[s]); });
  if (option == "-t")
    return Take(words.Whole(0, 4), [&](int t) { options.set_kernel(kKernels[t]); });
  if (option == "-d") return Take(words.Whole(0, kMostInt), [&](int d) { options.set_degree(d); });
  if (option == "-v") return Take(words.Whole(2, kMostInt), [&](int v) { options.set_folds(v); });
  if (option == "-b") return Take(words.Whole(0, 1), [&](int b) { options.set_probability(b); });
  if (option == "-g") return Take(words.Number(), [&](double g) { options.set_gamma(g); });
  if (option == "-r") return Take(words.Number(), [&](double r) { options.set_coef0(r); });
  if (option == "-c") return Take(words.Number(), [&](double c) { options.set_c(c); });
  if (option == "-n") return Take(words.Number(), [&](double n) { options.set_nu(n); });
  if (option == "-p") return Take(words.Number(), [&](double p) { options.set_epsilon(p); });
  if (option == "-e") return Take(words.Number(), [&](double e) { options.set_tolerance(e); });
  if (option == "-m") return words.Number().status();
  if (option == "-h") return words.Whole(0, 1).status();
  if (option == "--keep-unconverged") {
    options.set_keep_unconverged(true);
    return absl::OkStatus();
  }
  if (!option.starts_with("-w")) return words.UnknownOption();
  double number = 0;
  if (!absl::SimpleAtod(option.substr(2), &number) || number != std::trunc(number) ||
      std::abs(number) > kMostInt) {
    return words.UsageError("-w takes a whole label and then a weight, as in -w1 5");
  }
  const auto label = static_cast<int32_t>(number);
  return Take(words.Number(), [&](double weight) {
    options.mutable_class_weights()->try_emplace(absl::StrCat(label), 1).first->second *= weight;
  });
}

// The lines go to standard error if the result has taken standard output.
absl::Status Print(const Arguments& arguments, const std::string& lines) {
  return Write(IsStandardOutput(arguments.output) ? Stream::kError : Stream::kOutput, lines);
}

absl::Status Train(LibsvmArguments& words, Arguments& arguments) {
  TrainOptions& options = *arguments.spec.mutable_train();
  bool quiet = false;
  while (words.HasOption()) {
    const std::string option = words.Option();
    quiet |= option == "-q";
    if (option != "-q") RETURN_IF_ERROR(TakeTrainOption(option, words, options));
  }
  ASSIGN_OR_RETURN(const auto files, words.Files(1, 2, "the data, and perhaps the model"));
  if (options.gamma() == 0) options.clear_gamma();
  options.set_lenient(true);
  arguments.spec.mutable_input()->set_exact_text(true);
  arguments.input = files[0];
  if (options.folds() > 0) {
    ASSIGN_OR_RETURN(const v1::Job job, RunQuietly(arguments));
    return Write(Stream::kOutput, ValidationLines(job));
  }
  options.set_model_format(v1::MODEL_FORMAT_LIBSVM);
  arguments.output =
      files.size() > 1 ? files[1] : std::filesystem::path(files[0]).filename().string() + ".model";
  ASSIGN_OR_RETURN(const v1::Job job, RunQuietly(arguments));
  return quiet ? absl::OkStatus() : Print(arguments, TrainingLines(job));
}

absl::Status Predict(LibsvmArguments& words, Arguments& arguments) {
  v1::PredictOptions& options = *arguments.spec.mutable_predict();
  arguments.spec.mutable_input()->set_exact_text(true);
  bool quiet = false;
  while (words.HasOption()) {
    const std::string option = words.Option();
    if (option == "-b") {
      RETURN_IF_ERROR(Take(words.Whole(0, 1), [&](int b) { options.set_probability(b); }));
    } else if (option == "-q") {
      quiet = true;
    } else {
      return words.UnknownOption();
    }
  }
  ASSIGN_OR_RETURN(const auto files, words.Files(3, 3, "the data, the model and the output"));
  options.set_likeliest(true);
  arguments.input = files[0];
  arguments.model = files[1];
  arguments.output = files[2];
  ASSIGN_OR_RETURN(const v1::Job job, RunQuietly(arguments));
  return quiet ? absl::OkStatus() : Print(arguments, PredictionLines(job));
}

absl::Status TakeScaleOption(LibsvmArguments& words, Arguments& arguments, std::string& saved) {
  v1::ScaleOptions& options = *arguments.spec.mutable_scale();
  v1::ScaleOptions::Range& features = *options.mutable_features();
  const std::string option = words.Option();
  if (option == "-l") return Take(words.Number(), [&](double l) { features.set_lower(l); });
  if (option == "-u") return Take(words.Number(), [&](double u) { features.set_upper(u); });
  if (option == "-s") return Take(words.Text(), [&](const std::string& s) { saved = s; });
  if (option == "-r") return Take(words.Text(), [&](const std::string& r) { arguments.model = r; });
  if (option != "-y") return words.UnknownOption();
  v1::ScaleOptions::Range& labels = *options.mutable_labels();
  RETURN_IF_ERROR(Take(words.Number(), [&](double lower) { labels.set_lower(lower); }));
  return Take(words.Number(), [&](double upper) { labels.set_upper(upper); });
}

absl::Status Scale(LibsvmArguments& words, Arguments& arguments) {
  arguments.spec.mutable_scale()->mutable_features()->set_lower(-1);
  arguments.spec.mutable_scale()->mutable_features()->set_upper(1);
  Arguments saving;
  while (words.HasOption()) RETURN_IF_ERROR(TakeScaleOption(words, arguments, saving.output));
  ASSIGN_OR_RETURN(const auto files, words.Files(1, 1, "the data"));
  arguments.input = files[0];
  arguments.output = kStandardStream;
  if (saving.output.empty()) return RunQuietly(arguments).status();
  if (!arguments.model.empty()) return words.UsageError("-r and -s cannot be used together");
  RETURN_IF_ERROR(CheckSource(arguments.input, saving.output));
  ASSIGN_OR_RETURN(Destination ranges, Destination::Open(saving));
  const auto save = [&](Session& session, const v1::Job& job) {
    return ranges.DownloadModel(session, job);
  };
  return RunQuietly(arguments, save).status();
}

struct Tool {
  std::string_view name;
  std::string_view purpose;
  std::string_view help;
  absl::Status (*run)(LibsvmArguments&, Arguments&);
};

constexpr Tool kTools[] = {
    {"svm-train", "Train, with LIBSVM's flags and files.", kSvmTrainHelp, Train},
    {"svm-predict", "Predict, with LIBSVM's flags and files.", kSvmPredictHelp, Predict},
    {"svm-scale", "Scale features, with LIBSVM's flags and files.", kSvmScaleHelp, Scale}};

// Moves Ballast's own flags out of `words`, and parses them and their variables as any command
// does.
absl::Status TakeRunningFlags(const std::string& tool, std::vector<std::string>& words,
                              Arguments& arguments) {
  std::vector<const char*> flags = {"ballast", tool.c_str()};
  std::vector<std::string> rest;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with("--") || word == "--keep-unconverged") {
      rest.push_back(word);
      continue;
    }
    flags.push_back(word.c_str());
    const bool has_value =
        word.find('=') != std::string::npos || std::ranges::count(kSwitches, word) > 0;
    if (!has_value && i + 1 < words.size()) flags.push_back(words[++i].c_str());
  }
  CommandLine line("ballast", "", "");
  AddJobFlags(line.root().Add(tool, "", [] { return absl::OkStatus(); }), arguments);
  RETURN_IF_ERROR(line.Parse(flags.size(), flags.data()).status());
  if (arguments.json || arguments.detach) {
    return absl::InvalidArgumentError(tool + " takes neither --json nor --detach");
  }
  words = std::move(rest);
  return absl::OkStatus();
}

absl::Status RunTool(const Tool& tool, std::vector<std::string> given) {
  const std::string name(tool.name);
  const std::string help = absl::StrCat(tool.help, kSvmCommonHelp);
  if (std::ranges::count(given, "--help") > 0 || given == std::vector<std::string>{"-h"}) {
    return Write(Stream::kOutput, help);
  }
  if (given.empty()) RETURN_IF_ERROR(Write(Stream::kOutput, help));
  Arguments arguments;
  RETURN_IF_ERROR(TakeRunningFlags(name, given, arguments));
  arguments.spec.mutable_input()->set_format(v1::FORMAT_LIBSVM);
  if (tool.run != Train) arguments.output_options.set_format(v1::FORMAT_LIBSVM);
  LibsvmArguments words(name, std::move(given));
  return tool.run(words, arguments);
}

}  // namespace

std::optional<absl::Status> RunLibsvmTool(int argc, const char* const* argv) {
  for (int at = 0; at < std::min(argc, 2); ++at) {
    const std::string name = at == 0 ? std::filesystem::path(argv[0]).filename().string() : argv[1];
    const Tool* tool = std::ranges::find(kTools, name, &Tool::name);
    if (tool != std::end(kTools)) return RunTool(*tool, {argv + at + 1, argv + argc});
  }
  return std::nullopt;
}

void ListLibsvmTools(const Command& parent) {
  for (const Tool& tool : kTools) parent.Add(std::string(tool.name), std::string(tool.purpose));
}

}  // namespace ballast::cli
