#include "core/io/parquet/parquet_format.h"

#include <utility>

#include "core/io/parquet/parquet_encoder.h"
#include "core/io/parquet/parquet_reader.h"

namespace ballast::io {

constexpr FileFormat kParquetFormat = {
    .id = Format::kParquet,
    .name = "Parquet",
    .extensions = ".parquet .pq",
    .recognizes = [](std::string_view start, bool) { return StartsWithSignature(start, "PAR1"); },
    .open_reader =
        [](ReaderRequest request) {
          return OpenParquetReader(std::move(request.inputs), request.pool, request.progress);
        },
    .make_encoder = MakeParquetEncoder};

}  // namespace ballast::io
