#include "core/report/html.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

#include "base/text.h"
#include "base/version.h"

namespace ballast::report {
namespace {

constexpr size_t kLongestText = 500;

constexpr char kHead[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2733; background: #fff; max-width: 1080px;
       margin: 0 auto; padding: 20px 24px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 0 }
h2 { font-size: 18px; margin: 26px 0 2px; padding-top: 14px; border-top: 1px solid #dde3ea }
p, footer { color: #55626f; margin: 2px 0 10px }
footer { margin-top: 28px; font-size: 13px }
.parts { display: flex; flex-wrap: wrap; gap: 16px 36px; align-items: flex-start; margin-top: 10px }
.parts > * { max-width: 100%; overflow-x: auto }
figure { margin: 0 }
figcaption { font-weight: 600; margin-bottom: 4px }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: 3px 10px; text-align: right; overflow-wrap: normal }
th { color: #55626f; font-weight: 500 }
td { white-space: nowrap; border-top: 1px solid #e8ecf1 }
.l { text-align: left; white-space: normal; max-width: 30em; overflow-wrap: break-word }
.heat td { text-align: center; padding: 7px 10px; border: 2px solid #fff }
.heat .best { outline: 3px solid #e07b1a; outline-offset: -3px; font-weight: 700 }
.bar { width: 380px }
.bar i { display: inline-block; height: 14px; vertical-align: middle }
dl { display: flex; flex-wrap: wrap; gap: 10px; margin: 0 }
dl div { background: #f2f5f9; border-radius: 6px; padding: 8px 14px }
dt { color: #55626f; font-size: 13px }
dd { margin: 0; font-size: 20px; font-weight: 600 }
svg { display: block; font-size: 12px; fill: #55626f }
.key { font-size: 13px; margin-right: 12px }
</style>
)";

void AppendRow(std::string& html, std::string_view tag, std::string_view alignment,
               const Cells& cells) {
  html += "<tr>";
  for (size_t i = 0; i < cells.size(); ++i) {
    absl::StrAppend(&html, "<", tag, alignment[i] == 'l' ? " class=l>" : ">", Escape(cells[i]));
  }
  html += "\n";
}

}  // namespace

std::string Escape(std::string_view text) {
  size_t end = std::min(text.size(), kLongestText);
  while (end > 0 && end < text.size() && ContinuesCharacter(text[end])) --end;
  return absl::StrReplaceAll(
      Printable(text.substr(0, end)) + (end < text.size() ? "…" : ""),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

Markup Table(std::string_view alignment, const Cells& headings, const std::vector<Cells>& rows) {
  std::string html = "<table>";
  AppendRow(html, "th", alignment, headings);
  for (const Cells& row : rows) AppendRow(html, "td", alignment, row);
  return {html + "</table>"};
}

Markup Figure(std::string_view caption, const Markup& body) {
  return {absl::StrCat("<figure><figcaption>", Escape(caption), "</figcaption>", body.html,
                       "</figure>")};
}

Markup Tiles(const std::vector<std::pair<std::string, std::string>>& figures) {
  std::string html = "<dl>";
  for (const auto& [name, value] : figures) {
    absl::StrAppend(&html, "<div><dt>", Escape(name), "</dt><dd>", Escape(value), "</dd></div>");
  }
  return {html + "</dl>"};
}

Page::Page(std::string_view title, std::string_view subtitle, const Cells& warnings)
    : html_(absl::StrCat(kHead, "<title>", Escape(title), "</title>\n<h1>", Escape(title),
                         "</h1>\n<p>", Escape(subtitle), "</p>\n")) {
  for (const std::string& warning : warnings) {
    absl::StrAppend(&html_, "<p><b>Warning:</b> ", Escape(warning), "</p>\n");
  }
}

void Page::Section(std::string_view heading, std::string_view note,
                   const std::vector<Markup>& parts) {
  absl::StrAppend(&html_, "<section><h2>", Escape(heading), "</h2>\n");
  if (!note.empty()) absl::StrAppend(&html_, "<p>", Escape(note), "</p>\n");
  html_ += "<div class=parts>";
  for (const Markup& part : parts) absl::StrAppend(&html_, "<div>", part.html, "</div>\n");
  html_ += "</div></section>\n";
}

std::string Page::Finish() && {
  absl::StrAppend(&html_, "<footer>Made by Ballast ", Version(), "</footer>\n</html>\n");
  return std::move(html_);
}

}  // namespace ballast::report
