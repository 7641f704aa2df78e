// Bytes from a file or a command line, which need not be UTF-8, made fit to send or to show.

#pragma once

#include <string>
#include <string_view>

namespace ballast {

bool IsUtf8(std::string_view text);

// Spells out each byte that is not UTF-8, as in \xE9. Protobuf, JSON and Arrow take no others.
std::string ToUtf8(std::string_view text);

// The same for a URI, as in %E9, so that it still names the same bytes.
std::string ToUtf8Uri(std::string_view uri);

// ToUtf8, with control characters spelled out too, so that it is one line and safe on a terminal.
std::string Printable(std::string_view text);

// A name or a value for a message: Printable, in single quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

// Returns whether the byte is any but the first of a UTF-8 character.
inline bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace ballast
