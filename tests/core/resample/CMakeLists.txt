ballast_test(resample_test SOURCES *.cc *.h */*.cc
             LINK ballast_resample ballast_test_runtime)
