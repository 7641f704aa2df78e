ballast_library(ballast_service PUBLIC ballast_jobs ballast_model ballast_oversample
                PRIVATE absl::crc32c absl::log gRPC::grpc++_reflection)
