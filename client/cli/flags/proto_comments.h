// The comments of the .proto files, which are compiled into the program.

#pragma once

#include <map>
#include <string>

#include "google/protobuf/descriptor.h"

namespace ballast::cli {

// The comment above a field or an enum value. proto/README.md lists the tags.
struct Comment {
  // Returns the text after the tag, or `otherwise` if the comment does not have the tag.
  std::string Tag(const std::string& name, const std::string& otherwise = "") const;

  std::string text;  // The sentences before the first tag, on one line.
  std::map<std::string, std::string> tags;
};

// These return an empty comment if there is none. They are thread-safe.
Comment CommentOn(const google::protobuf::FieldDescriptor& field);
Comment CommentOn(const google::protobuf::EnumValueDescriptor& value);

}  // namespace ballast::cli
