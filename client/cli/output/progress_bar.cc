#include "client/cli/output/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/text.h"
#include "client/cli/output/text.h"

namespace ballast::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(80);
constexpr int kBarCells = 30;
constexpr int kUsualTerminalWidth = 80;
constexpr char kEraseToEndOfLine[] = "\x1b[K";

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int TerminalWidth() {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : kUsualTerminalWidth;
}

std::string Bar(double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  const int filled = static_cast<int>(fraction * kBarCells);
  return absl::StrFormat("[%s%s] %3d%%  ", std::string(filled, '#'),
                         std::string(kBarCells - filled, '.'), static_cast<int>(100 * fraction));
}

void Draw(std::string_view line) { absl::FPrintF(stderr, "\r%s%s", line, kEraseToEndOfLine); }

}  // namespace

ProgressBar::ProgressBar() : enabled_(CanRedraw()) {}

void ProgressBar::Show(std::string_view step, std::optional<double> fraction,
                       std::string_view detail) {
  if (!enabled_) return;
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (step != step_) {
    step_ = step;
    started_ = now;
  } else if (now - drawn_ < kRedrawInterval) {
    return;
  }
  drawn_ = now;

  std::string line = absl::StrFormat("%-9s %s", Printable(step), fraction ? Bar(*fraction) : "");
  if (!detail.empty()) absl::StrAppend(&line, detail, "  ");
  const double seconds = std::chrono::duration<double>(now - started_).count();
  if (seconds >= 1) line += FormatSeconds(seconds);
  // A line that wraps cannot be redrawn.
  Draw(line.substr(0, TerminalWidth() - 1));
}

void ProgressBar::Clear() {
  const std::lock_guard lock(mutex_);
  if (step_.empty()) return;
  step_.clear();
  Draw("");
}

}  // namespace ballast::cli
