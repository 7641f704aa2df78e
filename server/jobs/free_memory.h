// Handing freed memory back to the system. Allocators keep what each thread has freed, and the next
// job may run on other threads.

#pragma once

namespace ballast::server {

// Lets a pool of that many threads reach all of malloc's arenas, which gRPC's threads would
// otherwise multiply. Call it before any thread starts.
void LimitArenas(int pool_threads);

// All that any thread can reach. This and the next are thread-safe.
void ReturnFreeMemory();

// What only the calling thread can.
void ReturnThreadsFreeMemory();

}  // namespace ballast::server
