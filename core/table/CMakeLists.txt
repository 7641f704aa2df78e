ballast_library(ballast_table SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_io ballast_kernels absl::flat_hash_map
                PRIVATE absl::str_format utf8proc::utf8proc)
