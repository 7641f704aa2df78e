// Streams the XML entries of a workbook through Expat.

#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

#include "core/io/compression/zip_archive.h"

namespace ballast::io {

// The start of an element. It is valid only during the call that it is passed to.
struct XmlTag {
  // The value of the attribute with that name, whatever its namespace, or else "".
  std::string_view operator[](std::string_view attribute) const;

  std::string_view name;  // Without the prefix of its namespace.
  const char** attributes;
};

struct XmlHandlers {
  std::function<absl::Status(const XmlTag&)> on_start;
  // May be empty. `text` is what follows the element's start, or its last child.
  std::function<absl::Status(std::string_view name, std::string_view text)> on_end;
};

// Parses one entry of an archive. The first error of a handler ends the parse. Returns
// InvalidArgument for malformed XML, and for a document type, which could define entities.
absl::Status ParseXml(const ZipArchive& archive, const std::string& entry,
                      const XmlHandlers& handlers);

// The error for a workbook that breaks its format's rules.
absl::Status DamagedWorkbookError(std::string_view how);

}  // namespace ballast::io
