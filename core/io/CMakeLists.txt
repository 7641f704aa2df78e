ballast_library(ballast_io SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_base Arrow::arrow_shared
                PRIVATE Parquet::parquet_shared LibLZMA::LibLZMA absl::crc32c absl::flat_hash_map
                        absl::flat_hash_set)
