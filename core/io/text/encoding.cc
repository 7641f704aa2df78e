#include "core/io/text/encoding.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/util/utf8.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/byte_stream.h"

namespace ballast::io {
namespace {

constexpr int64_t kUtf16ReadBytes = 64 * kKiB;
constexpr int kGuessBytes = 4;

// Windows-1252 is Latin-1 but for the bytes from 0x80 to 0x9f, which are these.
constexpr char16_t kFirstSpecial = 0x80;
constexpr std::u16string_view kSpecials = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

bool IsSpecial(char16_t c) { return c >= kFirstSpecial && c < kFirstSpecial + kSpecials.size(); }
bool IsHighSurrogate(char16_t unit) { return unit >= 0xd800 && unit < 0xdc00; }

// Between the byte order of `encoding` and the machine's.
void OrderBytes(Encoding encoding, std::u16string& units) {
  if ((encoding == Encoding::kUtf16Be) == (std::endian::native == std::endian::big)) return;
  for (char16_t& unit : units) unit = std::rotl<uint16_t>(unit, 8);
}

class Utf16Stream final : public ByteStream {
 public:
  Utf16Stream(std::shared_ptr<arrow::io::InputStream> bytes, Encoding encoding)
      : bytes_(std::move(bytes)), encoding_(encoding) {}

 private:
  absl::StatusOr<int64_t> Produce(std::span<uint8_t> out) override {
    if (taken_ == text_.size()) RETURN_IF_ERROR(Refill());
    const size_t count = std::min(out.size(), text_.size() - taken_);
    std::memcpy(out.data(), text_.data() + taken_, count);
    taken_ += count;
    return count;
  }

  absl::Status Refill() {
    ASSIGN_OR_RETURN(std::u16string units, ReadUnits(kUtf16ReadBytes));
    if (!units.empty() && IsHighSurrogate(units.back())) {
      ASSIGN_OR_RETURN(const std::u16string low, ReadUnits(sizeof(char16_t)));
      units += low;
    }
    auto text = arrow::util::UTF16StringToUTF8(units);
    if (!text.ok()) return absl::InvalidArgumentError("the UTF-16 text is damaged");
    text_ = *std::move(text);
    taken_ = 0;
    return absl::OkStatus();
  }

  absl::StatusOr<std::u16string> ReadUnits(int64_t bytes) {
    std::u16string units(bytes / sizeof(char16_t), 0);
    ASSIGN_OR_RETURN(const int64_t read, FromArrow(bytes_->Read(bytes, units.data())));
    if (read % sizeof(char16_t) != 0) {
      return absl::InvalidArgumentError("the UTF-16 text is truncated");
    }
    units.resize(read / sizeof(char16_t));
    OrderBytes(encoding_, units);
    return units;
  }

  std::shared_ptr<arrow::io::InputStream> bytes_;
  Encoding encoding_;
  std::string text_;
  size_t taken_ = 0;
};

// Without a mark, UTF-16 shows in the zero halves of its first ASCII characters.
Encoding Guess(std::string_view start) {
  if (start.size() < kGuessBytes) return Encoding::kUtf8;
  if (start[0] && !start[1] && start[2] && !start[3]) return Encoding::kUtf16Le;
  if (!start[0] && start[1] && !start[2] && start[3]) return Encoding::kUtf16Be;
  return Encoding::kUtf8;
}

std::u16string ToUnits(std::string_view text) {
  auto units = arrow::util::UTF8StringToUTF16(text);
  return units.ok() ? *std::move(units) : ToUnits(FromWindows1252(text));
}

}  // namespace

absl::StatusOr<TextStream> OpenText(const Input& input, std::optional<Encoding> stated) {
  constexpr std::pair<std::string_view, Encoding> kMarks[] = {{kByteOrderMark, Encoding::kUtf8},
                                                              {"\xff\xfe", Encoding::kUtf16Le},
                                                              {"\xfe\xff", Encoding::kUtf16Be}};
  ASSIGN_OR_RETURN(const auto probe, input.OpenStream());
  ASSIGN_OR_RETURN(const auto start, FromArrow(probe->Read(kGuessBytes)));
  TextStream stream = {.encoding = stated.value_or(Guess(std::string_view(*start)))};
  ASSIGN_OR_RETURN(stream.text, input.OpenStream());
  for (const auto& [mark, encoding] : kMarks) {
    if (!std::string_view(*start).starts_with(mark)) continue;
    RETURN_IF_ERROR(FromArrow(stream.text->Advance(mark.size())));
    stream.encoding = encoding;
    stream.has_mark = true;
  }
  if (IsUtf16(stream.encoding)) {
    stream.text = std::make_shared<Utf16Stream>(stream.text, stream.encoding);
  }
  return stream;
}

bool IsUtf8(std::string_view text) {
  [[maybe_unused]] static const bool ready = (arrow::util::InitializeUTF8(), true);
  return arrow::util::ValidateUTF8(text);
}

std::string FromWindows1252(std::string_view text) {
  std::u16string units;
  for (const unsigned char c : text) units += IsSpecial(c) ? kSpecials[c - kFirstSpecial] : c;
  return arrow::util::UTF16StringToUTF8(units).ValueOr("");
}

std::string AsUtf8(std::string_view text, bool windows_1252) {
  return !windows_1252 && IsUtf8(text) ? std::string(text) : FromWindows1252(text);
}

std::string ToWindows1252(std::string_view text) {
  std::string bytes;
  for (const char16_t unit : ToUnits(text)) {
    if (unit <= 0xff && !IsSpecial(unit)) {
      bytes += static_cast<char>(unit);
    } else if (const size_t at = kSpecials.find(unit); at != std::u16string_view::npos) {
      bytes += static_cast<char>(kFirstSpecial + at);
    } else {
      return std::string(text);
    }
  }
  return bytes;
}

std::string ToUtf16(std::string_view text, Encoding encoding) {
  std::u16string units = ToUnits(text);
  OrderBytes(encoding, units);
  return {reinterpret_cast<const char*>(units.data()), units.size() * sizeof(char16_t)};
}

}  // namespace ballast::io
