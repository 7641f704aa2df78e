#include "client/cli/flags/option_fields.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ballast::cli {
namespace {

namespace pb = google::protobuf;

std::vector<std::string> Words(const std::string& text) {
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

bool HasWord(const std::string& text, std::string_view word) {
  return std::ranges::count(Words(text), word) > 0;
}

std::string Hyphenated(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

bool HasFlag(const pb::FieldDescriptor& field, const Comment& comment) {
  const bool is_message = field.message_type() != nullptr && !field.is_map();
  return !is_message && field.real_containing_oneof() == nullptr &&
         HasWord(comment.Tag("clients", "cli"), "cli");
}

OptionField MakeOption(const pb::FieldDescriptor& field, const Comment& comment,
                       const std::string& section) {
  const std::string usual = (field.name().size() == 1 ? "-" : "--") + Hyphenated(field.name());
  OptionField option = {.path = {&field},
                        .comment = comment,
                        .names = comment.Tag("flag", usual),
                        .section = section};
  option.long_name = option.names.substr(option.names.rfind(',') + 1);
  for (const std::string& text : Words(comment.Tag("alias"))) {
    std::pair<std::string, std::string> alias = absl::StrSplit(text, absl::MaxSplits('=', 1));
    absl::CUnescape(std::string(alias.second), &alias.second);
    option.aliases.push_back(std::move(alias));
  }
  return option;
}

const pb::OneofDescriptor& JobKinds() {
  return *v1::JobSpec::descriptor()->FindOneofByName("kind");
}

std::optional<OptionField> FindOption(std::string_view name, const pb::Descriptor* first) {
  std::vector messages = {first, v1::Input::descriptor(), v1::JobSpec::descriptor(),
                          v1::Output::descriptor()};
  for (int i = 0; i < JobKinds().field_count(); ++i) {
    messages.push_back(JobKinds().field(i)->message_type());
  }
  for (const pb::Descriptor* message : messages) {
    if (message == nullptr) continue;
    for (const OptionField& option : OptionFieldsOf(*message)) {
      if (option.field().name() == name || option.comment.Tag("keyword") == name) return option;
    }
  }
  return std::nullopt;
}

// `mention` is the text between two backticks.
std::optional<std::string> SpellMention(std::string_view mention, const pb::Descriptor* options) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(mention, absl::MaxSplits('=', 1));
  const auto& [name, value] = parts;
  const std::optional<OptionField> option = name.empty() ? std::nullopt : FindOption(name, options);
  if (!option) return std::nullopt;
  if (value.empty()) return option->long_name;
  for (const auto& [word, meaning] : option->aliases) {
    if (value == meaning || value == absl::StrCat("'", meaning, "'")) {
      return absl::StrCat(option->long_name, " ", word);
    }
  }
  if (option->field().type() != pb::FieldDescriptor::TYPE_BOOL) {
    return absl::StrCat(option->long_name, " ", value);
  }
  return value == "false" ? "--no" + option->long_name.substr(1) : option->long_name;
}

}  // namespace

std::vector<OptionField> OptionFieldsOf(const pb::Descriptor& message) {
  std::vector<OptionField> options;
  std::string section = "OPTIONS";
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor& field = *message.field(i);
    const Comment comment = CommentOn(field);
    section = comment.Tag("section", section);
    if (HasFlag(field, comment)) options.push_back(MakeOption(field, comment, section));
    if (!comment.tags.contains("flatten")) continue;
    for (OptionField& inner : OptionFieldsOf(*field.message_type())) {
      if (HasWord(comment.Tag("omit"), inner.field().name())) continue;
      inner.path.insert(inner.path.begin(), &field);
      options.push_back(std::move(inner));
    }
  }
  return options;
}

std::vector<std::pair<std::string, int>> ChoicesOf(const pb::EnumDescriptor& type) {
  const std::string_view prefix = absl::StripSuffix(type.value(0)->name(), "UNSPECIFIED");
  std::vector<std::pair<std::string, int>> choices;
  for (int i = 1; i < type.value_count(); ++i) {
    const pb::EnumValueDescriptor& value = *type.value(i);
    const std::string usual = Hyphenated(absl::StripPrefix(value.name(), prefix));
    choices.emplace_back(CommentOn(value).Tag("flag", usual), value.number());
  }
  return choices;
}

const pb::Descriptor* OptionsTypeOf(const v1::JobSpec& spec) {
  const pb::FieldDescriptor* kind = v1::JobSpec::descriptor()->FindFieldByNumber(spec.kind_case());
  return kind == nullptr ? nullptr : kind->message_type();
}

std::string SpellAsFlags(std::string_view text, const pb::Descriptor* options) {
  std::string spelled;
  while (true) {
    const size_t open = text.find('`');
    const size_t close = open == std::string_view::npos ? open : text.find('`', open + 1);
    if (close == std::string_view::npos) return spelled.append(text);
    // A backtick right after a quote is part of a name from the user's data.
    const bool is_data = open > 0 && text[open - 1] == '\'';
    const std::optional<std::string> flag =
        is_data ? std::nullopt : SpellMention(text.substr(open + 1, close - open - 1), options);
    absl::StrAppend(&spelled, text.substr(0, open), flag.value_or("`"));
    text.remove_prefix((flag ? close : open) + 1);
  }
}

}  // namespace ballast::cli
