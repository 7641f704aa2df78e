ballast_library(ballast_svm PUBLIC ballast_runtime PRIVATE absl::str_format)
