// Nearly every cell of a new row is a fraction of ordinary size. This writes the same text for one
// as std::to_chars does, several times sooner, because in that range 128-bit integers are exact.

#pragma once

namespace ballast::io {

// The room that WriteFraction needs, which is more than its text takes.
inline constexpr int kFractionBytes = 48;

// Writes the shortest text that reads back as `value`, and returns its end. Returns null instead
// for a whole number, a power of two, one below 0.001 in size and one that is not finite.
char* WriteFraction(double value, char* out);
char* WriteFraction(float value, char* out);

}  // namespace ballast::io
