#include "client/cli/flags/command_line.h"

#include <memory>
#include <set>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/text.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {
namespace {

constexpr int kFlagColumnWidth = 32;
constexpr int kHelpColumnWidth = 66;

// Shows a flag as its names and value, without CLI11's notes on types and repeats.
class PlainFormatter : public CLI::Formatter {
 public:
  PlainFormatter() {
    column_width(kFlagColumnWidth);
    right_column_width(kHelpColumnWidth);
    long_option_alignment_ratio(6.0F / kFlagColumnWidth);
    enable_footer_formatting(false);
    label("SUBCOMMAND", "COMMAND");
    label("POSITIONALS", "ARGUMENTS");
  }

  std::string make_usage(const CLI::App* command, std::string name) const override {
    const std::string usage = CLI::Formatter::make_usage(command, std::move(name));
    return absl::StrCat("Usage: ", absl::StripAsciiWhitespace(usage), "\n");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_option_text().empty() ? "" : " " + option->get_option_text();
  }
};

Action Printing(const std::string& text) {
  return [text] { return Write(Stream::kOutput, text); };
}

// The commands that were given, from the program itself inward.
std::vector<const CLI::App*> CommandsGiven(const CLI::App& root) {
  std::vector<const CLI::App*> given = {&root};
  while (!given.back()->get_subcommands().empty()) {
    given.push_back(given.back()->get_subcommands().front());
  }
  return given;
}

absl::Status CommandLineError(const CLI::App& root, std::string problem) {
  const std::vector<const CLI::App*> given = CommandsGiven(root);
  // A mistyped word causes other complaints, which would hide it.
  if (const std::vector<std::string> extra = root.remaining(true); !extra.empty()) {
    problem = absl::StrCat("did not expect '", extra.front(), "'");
  }
  std::string path;
  for (const CLI::App* command : given) absl::StrAppend(&path, command->get_name(), " ");
  return absl::InvalidArgumentError(absl::StrCat(problem, "; see '", path, "--help'"));
}

}  // namespace

std::optional<std::pair<std::string, std::string>> SplitAssignment(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return std::nullopt;
  return std::pair(text.substr(0, equals), text.substr(equals + 1));
}

Command Command::Add(const std::string& name, const std::string& help, Action action) const {
  CLI::App* command = app_->add_subcommand(name, help)->group("COMMANDS")->footer("");
  if (action) {
    command->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
  }
  return {command, chosen_};
}

Command Command::Section(std::string heading) const {
  Command section = *this;
  section.heading_ = std::move(heading);
  return section;
}

void Command::Footer(const std::string& text) const { app_->footer(text); }

void Command::Argument(const std::string& name, const std::string& help, std::string& value) const {
  app_->add_option(name, value, help)->required();
}

void Command::Switch(const std::string& names, const std::string& help,
                     const std::function<void()>& set) const {
  app_->add_flag_callback(names, set, help)->group(heading_);
}

void Command::Exclusive(const std::string& one, const std::string& other) const {
  app_->get_option(one)->excludes(other);
}

void Command::Value(const Flag& flag, const std::string& expected, bool repeatable,
                    const ValueParser& parse) const {
  const std::string name = flag.names.substr(flag.names.rfind(',') + 1);
  const auto take = [=](const CLI::results_t& values) {
    if (values.size() > 1 && !repeatable) throw CLI::ValidationError(name + " is given twice");
    for (const std::string& value : values) {
      if (parse(value)) continue;
      throw CLI::ValidationError(absl::StrCat(name, " takes ", expected, ", not '", value, "'"));
    }
    return true;
  };
  const std::string help =
      flag.variable.empty() ? flag.help : absl::StrCat(flag.help, " [$", flag.variable, "]");
  app_->add_option(flag.names, take, help)
      ->take_all()
      ->option_text(flag.value)
      ->envname(flag.variable)
      ->group(heading_);
}

void Command::Path(const Flag& flag, std::string& value) const {
  Value(flag, "a name", false, [&value](const std::string& text) {
    value = text;
    return !text.empty();
  });
}

void Command::Single(const Flag& flag, const std::string& expected,
                     const ValueParser& parse) const {
  Value(flag, expected, false, parse);
}

void Command::Repeated(const Flag& flag, const ValueParser& parse) const {
  Value(flag, flag.value, true,
        [parse](const std::string& text) { return IsUtf8(text) && parse(text); });
}

void Command::ByLabel(const Flag& flag, const ValueParser& parse) const {
  const auto seen = std::make_shared<std::set<std::string>>();
  Repeated(flag, [=](const std::string& text) {
    const auto assignment = SplitAssignment(text);
    if (assignment && !seen->insert(assignment->first).second) {
      throw CLI::ValidationError(
          absl::StrCat(flag.names, " names '", assignment->first, "' twice"));
    }
    return parse(text);
  });
}

CommandLine::CommandLine(const std::string& name, const std::string& help,
                         const std::string& version)
    : app_(std::make_unique<CLI::App>(help, name)) {
  app_->formatter(std::make_shared<PlainFormatter>());
  app_->set_help_flag("-h,--help", "Show this help.");
  app_->set_version_flag("--version", absl::StrCat(name, " ", version), "Show the version.");
  app_->require_subcommand(0, 1);
}

CommandLine::~CommandLine() = default;

absl::StatusOr<Action> CommandLine::Parse(int argc, const char* const* argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return Printing(app_->help());
  } catch (const CLI::CallForVersion& version) {
    return Printing(absl::StrCat(version.what(), "\n"));
  } catch (const CLI::ParseError& error) {
    return CommandLineError(*app_, error.what());
  }
  if (chosen_) return chosen_;
  std::vector<std::string> names;
  for (const CLI::App* command : CommandsGiven(*app_).back()->get_subcommands({})) {
    names.push_back(command->get_name());
  }
  return CommandLineError(*app_, "name a command: " + absl::StrJoin(names, ", "));
}

}  // namespace ballast::cli
