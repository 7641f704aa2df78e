#include "core/io/columns/tally.h"

#include "core/io/reader.h"
#include "core/io/source.h"

namespace ballast::io {

const Tally* FindTally(const Source& source, int column) {
  const auto found = source.info().tallies.find(column);
  return found == source.info().tallies.end() ? nullptr : &found->second;
}

}  // namespace ballast::io
