// Handing freed memory back to the system. Allocators keep what each thread has freed, and the next
// job may run on other threads.

#pragma once

#include <cstdint>

namespace ballast::server {

// Sets up the allocators for a daemon with that many pool threads and that limit on its memory.
// Call it before any thread starts, and before Arrow allocates.
void ConfigureAllocators(int pool_threads, int64_t host_memory);

// All that any thread can reach. This and the next are thread-safe.
void ReturnFreeMemory();

// What only the calling thread can.
void ReturnThreadsFreeMemory();

}  // namespace ballast::server
