ballast_library(ballast_model PUBLIC ballast_runtime ballast_svm ballast_table
                PRIVATE ballast_model_proto absl::crc32c)
