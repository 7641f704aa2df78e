ballast_library(ballast_svm SOURCES *.cc *.h calibration/* linear/* low_rank/* smo/*
                PUBLIC ballast_runtime PRIVATE absl::str_format)
