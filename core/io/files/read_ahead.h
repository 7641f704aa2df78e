#pragma once

#include <cstdint>
#include <memory>

#include "arrow/io/type_fwd.h"

namespace ballast::io {

// The bytes of `file` from `start` up to `size`, as a stream. The further it is read, the more of
// what follows is fetched ahead, in parallel ranges on Arrow's I/O threads, up to a few dozen MiB.
// A read that lies within one range is a slice of it.
std::shared_ptr<arrow::io::InputStream> ReadAhead(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                                  int64_t size, int64_t start = 0);

// `file`, which has `size` bytes, for one reader that mostly moves forward. Each run of reads that
// follow one another is fetched ahead in the same way.
std::shared_ptr<arrow::io::RandomAccessFile> ReadRunsAhead(
    std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size);

}  // namespace ballast::io
