ballast_library(ballast_svm_reference SOURCES reference.* PUBLIC ballast_kernels)

ballast_test(svm_conformance_test SOURCES *_test.cc LINK ballast_svm_reference ballast_test_devices)
