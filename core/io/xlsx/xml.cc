#include "core/io/xlsx/xml.h"

#include <expat.h>

#include <exception>
#include <memory>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/exceptions.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

// Far more than a workbook needs. Expat keeps a record of each element that is open.
constexpr int kMaxDepth = 256;

std::string_view LocalName(std::string_view name) { return name.substr(name.find(':') + 1); }

struct Parse {
  // Runs a step unless an earlier one failed. Nothing may be thrown through Expat's frames.
  template <typename Step>
  static void Run(void* data, const Step& step) {
    Parse& parse = *static_cast<Parse*>(data);
    if (!parse.status.ok()) return;
    parse.unreported_bytes = 0;
    try {
      parse.status = step(parse);
    } catch (...) {
      parse.status = ExceptionToStatus(std::current_exception());
    }
    if (!parse.status.ok()) XML_StopParser(parse.parser, /*resumable=*/XML_FALSE);
  }

  static void Start(void* data, const char* name, const char** attributes) {
    Run(data, [&](Parse& parse) {
      if (++parse.depth > kMaxDepth) return DamagedWorkbookError("its XML nests too deeply");
      parse.text.clear();
      return parse.handlers.on_start({LocalName(name), attributes});
    });
  }

  static void End(void* data, const char* name) {
    Run(data, [&](Parse& parse) {
      --parse.depth;
      if (parse.handlers.on_end)
        RETURN_IF_ERROR(parse.handlers.on_end(LocalName(name), parse.text));
      parse.text.clear();
      return absl::OkStatus();
    });
  }

  static void Text(void* data, const char* text, int size) {
    Run(data, [&](Parse& parse) {
      parse.text.append(text, size);
      return parse.text.size() <= kMaxRecordBytes ? absl::OkStatus()
                                                  : DamagedWorkbookError("a cell is too long");
    });
  }

  static void DocumentType(void* data, const char* /*name*/, const char* /*system_id*/,
                           const char* /*public_id*/, int /*has_subset*/) {
    Run(data, [](Parse& /*parse*/) { return DamagedWorkbookError("its XML has a document type"); });
  }

  XML_Parser parser;
  const XmlHandlers& handlers;
  std::string text;
  int depth = 0;
  int64_t unreported_bytes = 0;  // Expat holds a whole tag before it reports it.
  absl::Status status;
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (LocalName(pair[0]) == attribute) return pair[1];
  }
  return "";
}

absl::Status ParseXml(const ZipArchive& archive, const std::string& entry,
                      const XmlHandlers& handlers) {
  ASSIGN_OR_RETURN(const auto stream, archive.OpenEntry(entry));
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) return absl::ResourceExhaustedError("out of memory while reading a workbook");
  Parse parse = {.parser = parser.get(), .handlers = handlers};
  XML_SetUserData(parser.get(), &parse);
  XML_SetElementHandler(parser.get(), Parse::Start, Parse::End);
  XML_SetCharacterDataHandler(parser.get(), Parse::Text);
  XML_SetStartDoctypeDeclHandler(parser.get(), Parse::DocumentType);
  for (bool is_last = false; !is_last;) {
    ASSIGN_OR_RETURN(const auto piece, FromArrow(stream->Read(256 * kKiB)));
    is_last = piece->size() == 0;
    parse.unreported_bytes += piece->size();
    if (parse.unreported_bytes > kMaxRecordBytes) return DamagedWorkbookError("a tag is too long");
    if (XML_Parse(parser.get(), piece->data_as<char>(), piece->size(), is_last) == XML_STATUS_OK) {
      continue;
    }
    RETURN_IF_ERROR(parse.status);
    return DamagedWorkbookError(
        absl::StrCat(Printable(entry), ": ", XML_ErrorString(XML_GetErrorCode(parser.get()))));
  }
  return absl::OkStatus();
}

absl::Status DamagedWorkbookError(std::string_view how) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the workbook is damaged (", how, "); open it in a spreadsheet program and save it again"));
}

}  // namespace ballast::io
