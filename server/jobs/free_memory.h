// These functions return freed memory to the system. Allocators keep what each thread has freed,
// but the next job may run on other threads.

#pragma once

#include <cstdint>

namespace ballast::server {

// Sets up the allocators for a daemon with that many pool threads and that limit on its memory.
// Call it before any thread starts, and before Arrow allocates.
void ConfigureAllocators(int pool_threads, int64_t host_memory);

// Returns the free memory that any thread can reach. Thread-safe.
void ReturnFreeMemory();

// Returns the free memory that only the calling thread can reach. Thread-safe.
void ReturnThreadsFreeMemory();

}  // namespace ballast::server
