// These functions build the parts of a report's page. Every string that they take is treated as
// plain text, and only Markup is HTML. A page has no script, and loads nothing.

#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ballast::report {

struct Markup {
  std::string html;
};

using Cells = std::vector<std::string>;

// Returns the text in a form that is safe in an element or a quoted attribute. Very long text is
// cut short.
std::string Escape(std::string_view text);

// Returns a table. `alignment` has a letter for each column: 'l' for left and 'r' for right.
Markup Table(std::string_view alignment, const Cells& headings, const std::vector<Cells>& rows);
Markup Figure(std::string_view caption, const Markup& body);
// Shows large figures, each under its name.
Markup Tiles(const std::vector<std::pair<std::string, std::string>>& figures);

class Page {
 public:
  Page(std::string_view title, std::string_view subtitle, const Cells& warnings);

  // Adds a section, whose parts lie side by side where there is room. `note` may be empty.
  void Section(std::string_view heading, std::string_view note, const std::vector<Markup>& parts);
  std::string Finish() &&;

 private:
  std::string html_;
};

}  // namespace ballast::report
