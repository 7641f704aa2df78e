#pragma once

namespace ballast::kernels::opencl {

// Has the OpenCL loader read its list of drivers. Unless OCL_ICD_VENDORS names one, that is the
// system's list, and NVIDIA's library too, which containers often get without an entry. The
// variable is set meanwhile, so call this before other threads read the environment.
void StartLoader();

}  // namespace ballast::kernels::opencl
