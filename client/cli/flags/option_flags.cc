#include "client/cli/flags/option_flags.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "base/text.h"
#include "client/cli/flags/option_fields.h"

namespace ballast::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// Returns the message that has the option's field, and creates any flattened message on the way.
pb::Message& Owner(pb::Message& options, const OptionField& option) {
  pb::Message* message = &options;
  for (size_t i = 0; i + 1 < option.path.size(); ++i) {
    message = message->GetReflection()->MutableMessage(message, option.path[i]);
  }
  return *message;
}

template <typename T>
std::optional<T> ParseInteger(std::string_view text) {
  T value = 0;
  return absl::SimpleAtoi(text, &value) ? std::optional(value) : std::nullopt;
}

// A list of numbers is a grid to search, so its items may be written as 2^N.
std::optional<double> ParseNumber(std::string_view text, bool in_list) {
  const bool is_power = in_list && absl::ConsumePrefix(&text, "2^");
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return std::nullopt;
  return is_power ? std::exp2(value) : value;
}

std::optional<int> ParseChoice(std::string_view text, const pb::EnumDescriptor& type) {
  for (const auto& [word, number] : ChoicesOf(type)) {
    if (word == text) return number;
  }
  return std::nullopt;
}

// Sets a single field, or appends to a repeated one. Returns false if the text is not of its type.
bool Store(const std::string& text, const Field& field, pb::Message& message) {
  using pb::Reflection;
  const auto store = [&]<typename T>(const std::optional<T>& value,
                                     void (Reflection::*set)(pb::Message*, const Field*, T) const,
                                     void (Reflection::*add)(pb::Message*, const Field*, T) const) {
    if (value)
      (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, *value);
    return value.has_value();
  };
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return store(ParseInteger<int32_t>(text), &Reflection::SetInt32, &Reflection::AddInt32);
    case Field::CPPTYPE_INT64:
      return store(ParseInteger<int64_t>(text), &Reflection::SetInt64, &Reflection::AddInt64);
    case Field::CPPTYPE_UINT32:
      return store(ParseInteger<uint32_t>(text), &Reflection::SetUInt32, &Reflection::AddUInt32);
    case Field::CPPTYPE_UINT64:
      return store(ParseInteger<uint64_t>(text), &Reflection::SetUInt64, &Reflection::AddUInt64);
    case Field::CPPTYPE_DOUBLE:
      return store(ParseNumber(text, field.is_repeated()), &Reflection::SetDouble,
                   &Reflection::AddDouble);
    case Field::CPPTYPE_BOOL:
      return store(std::optional(text == "true"), &Reflection::SetBool, &Reflection::AddBool);
    case Field::CPPTYPE_ENUM:
      return store(ParseChoice(text, *field.enum_type()), &Reflection::SetEnumValue,
                   &Reflection::AddEnumValue);
    case Field::CPPTYPE_STRING:
      return store(IsUtf8(text) ? std::optional(text) : std::nullopt, &Reflection::SetString,
                   &Reflection::AddString);
    default:
      return false;
  }
}

// Returns the only words that the flag takes, or none if it takes any value of its type.
std::vector<std::string> WordsOf(const OptionField& option) {
  std::vector<std::string> words;
  if (const pb::EnumDescriptor* type = option.field().enum_type()) {
    for (const auto& [word, number] : ChoicesOf(*type)) words.push_back(word);
  } else if (option.field().type() == Field::TYPE_BOOL) {
    for (const auto& [word, meaning] : option.aliases) words.push_back(word);
  }
  return words;
}

std::string DescribeType(const Field& field) {
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING:
      return "UTF-8 text";
    case Field::CPPTYPE_DOUBLE:
      return "a number";
    case Field::CPPTYPE_UINT32:
    case Field::CPPTYPE_UINT64:
      return "a whole number of 0 or more";
    default:
      return "a whole number";
  }
}

void AddSwitch(const Command& command, const Flag& flag, const OptionField& option,
               pb::Message& options) {
  const auto setter = [&](const char* value) {
    return [&options, option, value] { Store(value, option.field(), Owner(options, option)); };
  };
  command.Switch(flag.names, flag.help, setter("true"));
  if (!option.field().has_presence()) return;
  const std::string negation = "--no" + option.long_name.substr(1);
  command.Switch(negation, absl::StrCat("State the opposite of ", option.long_name, "."),
                 setter("false"));
  command.Exclusive(option.long_name, negation);
}

void AddSingle(const Command& command, const Flag& flag, const OptionField& option,
               pb::Message& options) {
  const std::vector<std::string> words = WordsOf(option);
  const std::string expected =
      words.empty() ? DescribeType(option.field()) : "one of " + absl::StrJoin(words, ", ");
  command.Single(flag, expected, [&options, option, words](std::string text) {
    if (!words.empty() && std::ranges::count(words, text) == 0) return false;
    for (const auto& [word, meaning] : option.aliases) {
      if (text == word) text = meaning;
    }
    return Store(text, option.field(), Owner(options, option));
  });
}

void AddList(const Command& command, Flag flag, const OptionField& option, pb::Message& options) {
  if (option.field().type() == Field::TYPE_DOUBLE) flag.help += " Write each as 0.5 or as 2^-1.";
  command.Repeated(flag, [&options, option](const std::string& text) {
    pb::Message& owner = Owner(options, option);
    if (option.comment.tags.contains("unsplit")) return Store(text, option.field(), owner);
    const std::vector<std::string> items = absl::StrSplit(text, ',');
    return std::ranges::all_of(items, [&](const std::string& item) {
      return !item.empty() && Store(item, option.field(), owner);
    });
  });
}

// The flag of a map takes KEY=VALUE, or the word of a bool field that shares the flag.
void AddMap(const Command& command, Flag flag, const OptionField& option, pb::Message& options) {
  std::vector<std::pair<std::string, const Field*>> switches;
  for (const OptionField& other : OptionFieldsOf(*option.field().containing_type())) {
    std::string_view word = other.long_name;
    if (!absl::ConsumePrefix(&word, option.long_name + " ")) continue;
    switches.emplace_back(word, &other.field());
    flag.value = absl::StrCat(word, "|", flag.value);
    absl::StrAppend(&flag.help, " With '", word, "': ", other.comment.text);
  }
  flag.help += " The flag can be repeated.";
  command.ByLabel(flag, [&options, option, switches](const std::string& text) {
    pb::Message& owner = Owner(options, option);
    for (const auto& [word, field] : switches) {
      if (text == word) return Store("true", *field, owner);
    }
    const auto assignment = SplitAssignment(text);
    if (!assignment) return false;
    pb::Message& entry = *owner.GetReflection()->AddMessage(&owner, &option.field());
    return Store(assignment->first, *entry.GetDescriptor()->map_key(), entry) &&
           Store(assignment->second, *entry.GetDescriptor()->map_value(), entry);
  });
}

Flag FlagOf(const OptionField& option, const pb::Descriptor& options) {
  const std::vector<std::string> words = WordsOf(option);
  const bool is_text = option.field().type() == Field::TYPE_STRING;
  const std::string usual_value = words.empty() ? (is_text ? "TEXT" : "N") : "CHOICE";
  Flag flag = {.names = option.names,
               .value = option.comment.Tag("value", usual_value),
               .help = SpellAsFlags(option.comment.text, &options),
               .variable = option.comment.Tag("env")};
  if (option.field().enum_type() != nullptr) {
    absl::StrAppend(&flag.help, " The choices are ", absl::StrJoin(words, ", "), ".");
  }
  for (const auto& [word, meaning] : option.aliases) {
    if (meaning == "\t") absl::StrAppend(&flag.help, " Write a tab as ", word, ".");
  }
  return flag;
}

}  // namespace

void AddOptionFlags(const Command& command, pb::Message& options) {
  for (const OptionField& option : OptionFieldsOf(*options.GetDescriptor())) {
    if (option.long_name.find(' ') != std::string::npos) continue;  // AddMap takes it as a word.
    const Field& field = option.field();
    const Command section = command.Section(option.section);
    const Flag flag = FlagOf(option, *options.GetDescriptor());
    if (field.is_map()) {
      AddMap(section, flag, option, options);
    } else if (field.is_repeated()) {
      AddList(section, flag, option, options);
    } else if (field.type() == Field::TYPE_BOOL && option.aliases.empty()) {
      AddSwitch(section, flag, option, options);
    } else {
      AddSingle(section, flag, option, options);
    }
  }
}

}  // namespace ballast::cli
