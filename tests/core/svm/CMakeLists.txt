find_library(LIBSVM_LIBRARY svm REQUIRED)

ballast_test(svm_test LINK ballast_svm ballast_svm_reference ballast_test_devices ${LIBSVM_LIBRARY})
