ballast_library(ballast_svm SOURCES *.cc *.h calibration/* linear/* low_rank/* newton/* smo/*
                PUBLIC ballast_runtime PRIVATE absl::flat_hash_map absl::str_format)
