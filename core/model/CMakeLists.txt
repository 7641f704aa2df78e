ballast_library(ballast_model SOURCES *.cc *.h */*.cc */*.h formats/*/*.cc formats/*/*.h
                PUBLIC ballast_evaluate ballast_resample ballast_runtime ballast_svm ballast_table
                       ballast_undersample
                PRIVATE ballast_model_proto ballast_onnx_proto absl::flat_hash_set)
