// The options of a job as the command line names them. They are read from the protobuf descriptors
// by the rules in proto/README.md. Every function here is thread-safe.

#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "google/protobuf/descriptor.h"

#include "ballast/v1/job.pb.h"
#include "client/cli/flags/proto_comments.h"

namespace ballast::cli {

// A field that has a flag.
struct OptionField {
  const google::protobuf::FieldDescriptor& field() const { return *path.back(); }

  // This leads from the options message, through any flattened messages, to the field.
  std::vector<const google::protobuf::FieldDescriptor*> path;
  Comment comment;
  std::string names;      // All names of the flag, such as "-c,--cost".
  std::string long_name;  // The last of them.
  std::string section;
  // Each is a word on the command line and the value that it stands for.
  std::vector<std::pair<std::string, std::string>> aliases;
};

// Returns the options of a message in the order of their declaration.
std::vector<OptionField> OptionFieldsOf(const google::protobuf::Descriptor& message);

// Returns the words for an enum's values, with their numbers. The unspecified value has no word.
std::vector<std::pair<std::string, int>> ChoicesOf(const google::protobuf::EnumDescriptor& type);

// Returns the type of the spec's options, or null if the spec has no kind.
const google::protobuf::Descriptor* OptionsTypeOf(const v1::JobSpec& spec);

// Replaces each option that the text names, as `scaling` or `scaling=none`, with its flag. A name
// is looked up in `options` first, if that is given, and then in the options of every job. Other
// text in backticks is left as it is.
std::string SpellAsFlags(std::string_view text,
                         const google::protobuf::Descriptor* options = nullptr);

}  // namespace ballast::cli
