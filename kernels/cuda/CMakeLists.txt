ballast_library(ballast_cuda SOURCES *.cc *.h *.cuh neighbors/* svm/*
                PRIVATE ballast_kernels CUDA::cudart_static)
target_link_libraries(ballast_backends PRIVATE ballast_cuda)
target_compile_definitions(ballast_backends PRIVATE BALLAST_CUDA)
