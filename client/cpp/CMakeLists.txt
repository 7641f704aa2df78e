ballast_library(ballast_client PUBLIC ballast_base ballast_proto
                PRIVATE absl::cleanup absl::crc32c)
