#include "client/cli/flags/proto_comments.h"

#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "google/protobuf/descriptor.pb.h"

namespace ballast::cli {
namespace {

namespace pb = google::protobuf;

constexpr unsigned char kDescriptorSet[] = {
#include "ballast/v1/commented_descriptors.inc"
};

// The address of a declaration within its file, as SourceCodeInfo defines it.
using Path = std::vector<int>;
using Comments = std::map<std::pair<std::string, Path>, std::string>;

Comments LoadComments() {
  Comments comments;
  pb::Arena arena;
  auto& files = *pb::Arena::Create<pb::FileDescriptorSet>(&arena);
  if (!files.ParseFromArray(kDescriptorSet, sizeof(kDescriptorSet))) return comments;
  for (const pb::FileDescriptorProto& file : files.file()) {
    for (const auto& location : file.source_code_info().location()) {
      if (!location.has_leading_comments()) continue;
      const Path path(location.path().begin(), location.path().end());
      comments[{file.name(), path}] = location.leading_comments();
    }
  }
  return comments;
}

Path Within(Path parent, int list, int index) {
  parent.insert(parent.end(), {list, index});
  return parent;
}

Path PathOf(const pb::Descriptor& message) {
  const pb::Descriptor* outer = message.containing_type();
  if (outer == nullptr) return {pb::FileDescriptorProto::kMessageTypeFieldNumber, message.index()};
  return Within(PathOf(*outer), pb::DescriptorProto::kNestedTypeFieldNumber, message.index());
}

Path PathOf(const pb::EnumDescriptor& type) {
  const pb::Descriptor* outer = type.containing_type();
  if (outer == nullptr) return {pb::FileDescriptorProto::kEnumTypeFieldNumber, type.index()};
  return Within(PathOf(*outer), pb::DescriptorProto::kEnumTypeFieldNumber, type.index());
}

Comment CommentAt(const pb::FileDescriptor& file, const Path& path) {
  static const Comments comments = LoadComments();
  const auto found = comments.find({std::string(file.name()), path});
  if (found == comments.end()) return {};
  Comment comment;
  std::string* part = &comment.text;
  for (const std::string_view word :
       absl::StrSplit(found->second, absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
    if (word.starts_with('@')) {
      part = &comment.tags[std::string(word.substr(1))];
    } else {
      part->append(part->empty() ? "" : " ").append(word);
    }
  }
  return comment;
}

}  // namespace

std::string Comment::Tag(const std::string& name, const std::string& otherwise) const {
  const auto found = tags.find(name);
  return found == tags.end() ? otherwise : found->second;
}

Comment CommentOn(const pb::FieldDescriptor& field) {
  return CommentAt(*field.file(), Within(PathOf(*field.containing_type()),
                                         pb::DescriptorProto::kFieldFieldNumber, field.index()));
}

Comment CommentOn(const pb::EnumValueDescriptor& value) {
  return CommentAt(
      *value.file(),
      Within(PathOf(*value.type()), pb::EnumDescriptorProto::kValueFieldNumber, value.index()));
}

}  // namespace ballast::cli
