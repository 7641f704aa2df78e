if(NOT BALLAST_CUDA)
  return()
endif()

# The linker sends these calls of the CUDA runtime to the test, which plays the driver.
ballast_test(cuda_errors_test LINK ballast_backends ballast_scheduler CUDA::cudart_static)
foreach(call cudaDriverGetVersion cudaGetDeviceCount cudaGetDeviceProperties cudaSetDevice cudaFree)
  target_link_options(cuda_errors_test PRIVATE LINKER:--wrap=${call})
endforeach()
