#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace ballast::cli {

// What the user asked for.
using Action = std::function<absl::Status()>;

// Takes a flag's value, during parsing.
template <typename T>
using Setter = std::function<void(T)>;

struct Flag {
  std::string names;  // Such as "-o,--output".
  std::string value;  // What help calls its value.
  std::string help;
  std::string variable;  // Of the environment, which gives the value if the flag is absent.
};

// Splits LABEL=VALUE. A label may itself hold '=', as "<=50K" does.
std::optional<std::pair<std::string, std::string>> SplitAssignment(const std::string& text);

// A command or subcommand being declared: a handle, valid for as long as its CommandLine. It keeps
// CLI11, which is slow to compile, out of the files that declare commands.
class Command {
 public:
  // A command that only holds others has no action.
  Command Add(const std::string& name, const std::string& help, Action action = {}) const;
  // The same command, with later flags listed under `heading`.
  Command Section(std::string heading) const;
  void Footer(const std::string& text) const;

  void Argument(const std::string& name, const std::string& help, std::string& value) const;

  void Switch(const std::string& names, const std::string& help, const Setter<bool>& set) const;
  // Two flags, declared by now, of which at most one may be given.
  void Exclusive(const std::string& one, const std::string& other) const;
  void Path(const Flag& flag, std::string& value) const;
  // UTF-8.
  void Text(const Flag& flag, const Setter<const std::string&>& set) const;
  // Finite.
  void Number(const Flag& flag, const Setter<double>& set) const;
  void Integer(const Flag& flag, const Setter<int32_t>& set) const;
  void Unsigned(const Flag& flag, const Setter<uint64_t>& set) const;
  // Calls `add` for each item between commas. The flag may be repeated.
  void List(const Flag& flag, const Setter<const std::string&>& add) const;
  // The flag may be repeated. `parse` returns whether its value has the form that help shows.
  void Repeated(const Flag& flag, const std::function<bool(const std::string&)>& parse) const;
  // The same for values such as LABEL=N, which may name each label once.
  void ByLabel(const Flag& flag, const std::function<bool(const std::string&)>& parse) const;

  template <typename T>
  void Choice(const Flag& flag, const std::vector<std::pair<std::string, T>>& choices,
              const std::type_identity_t<Setter<T>>& set) const {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices) words.push_back(choice.first);
    Word(flag, words, [choices, set](int index) { set(choices[index].second); });
  }

 private:
  friend class CommandLine;

  Command(CLI::App* app, Action* chosen) : app_(app), chosen_(chosen) {}

  // `parse` returns whether a value is good; `expected` tells the user what would have been.
  void Value(const Flag& flag, const std::string& expected, bool repeatable,
             const std::function<bool(const std::string&)>& parse) const;
  void Word(Flag flag, const std::vector<std::string>& words, const Setter<int>& set) const;

  CLI::App* app_;
  Action* chosen_;
  std::string heading_ = "OPTIONS";
};

class CommandLine {
 public:
  CommandLine(const std::string& name, const std::string& help, const std::string& version);
  ~CommandLine();

  Command root() { return {app_.get(), &chosen_}; }

  // The action of the command named, or one that prints the help or version asked for.
  // InvalidArgument for bad usage.
  absl::StatusOr<Action> Parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
  Action chosen_;
};

}  // namespace ballast::cli
