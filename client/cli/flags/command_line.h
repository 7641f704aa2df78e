// Declaring commands and flags, and parsing the command line.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace ballast::cli {

// The work that the user asked for.
using Action = std::function<absl::Status()>;

// Takes a flag's value during parsing, and returns whether the value was valid.
using ValueParser = std::function<bool(const std::string&)>;

struct Flag {
  std::string names;  // Such as "-o,--output".
  std::string value;  // The name of its value in the help.
  std::string help;
  std::string variable;  // This environment variable gives the value if the flag is absent.
};

// Splits LABEL=VALUE. A label may itself hold '=', as "<=50K" does.
std::optional<std::pair<std::string, std::string>> SplitAssignment(const std::string& text);

// A handle on a command that is being declared. It is valid for as long as its CommandLine is. It
// keeps CLI11, which is slow to compile, out of the files that declare commands. Whatever a flag
// writes to must outlive the parsing.
class Command {
 public:
  // Adds a subcommand. One that only holds other commands has no action.
  Command Add(const std::string& name, const std::string& help, Action action = {}) const;
  // Returns the same command, with later flags listed under `heading`.
  Command Section(std::string heading) const;
  void Footer(const std::string& text) const;

  // Adds a required positional argument.
  void Argument(const std::string& name, const std::string& help, std::string& value) const;

  // Adds a flag that takes no value, and calls `set` if it is given.
  void Switch(const std::string& names, const std::string& help,
              const std::function<void()>& set) const;
  // Refuses a command line that has both of these flags, which must be declared by now.
  void Exclusive(const std::string& one, const std::string& other) const;
  // Adds a flag that may be given once. `expected` describes a valid value in the error message.
  void Single(const Flag& flag, const std::string& expected, const ValueParser& parse) const;
  // Adds a flag that takes the name of a file, which need not be UTF-8.
  void Path(const Flag& flag, std::string& value) const;
  // Adds a flag that may be repeated. Its values must be UTF-8.
  void Repeated(const Flag& flag, const ValueParser& parse) const;
  // Adds a repeated flag with values such as LABEL=N, which may name each label once.
  void ByLabel(const Flag& flag, const ValueParser& parse) const;

 private:
  friend class CommandLine;

  Command(CLI::App* app, Action* chosen) : app_(app), chosen_(chosen) {}

  void Value(const Flag& flag, const std::string& expected, bool repeatable,
             const ValueParser& parse) const;

  CLI::App* app_;
  Action* chosen_;
  std::string heading_ = "OPTIONS";
};

class CommandLine {
 public:
  CommandLine(const std::string& name, const std::string& help, const std::string& version);
  ~CommandLine();

  Command root() { return {app_.get(), &chosen_}; }

  // Returns the action of the command that was named, or one that prints the help or the version.
  // Bad usage is InvalidArgument.
  absl::StatusOr<Action> Parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
  Action chosen_;
};

}  // namespace ballast::cli
