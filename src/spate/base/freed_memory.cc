#include "spate/base/freed_memory.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>

#include <arrow/memory_pool.h>
#include <malloc.h>
#include <unistd.h>

namespace spate {
namespace {

size_t ResidentBytes() {
  size_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

void Trim() {
  malloc_trim(0);
  arrow::default_memory_pool()->ReleaseUnused();  // It has an allocator of its own.
}

}  // namespace

void TrimIfNear(size_t limit, size_t growth) {
  constexpr size_t kLeastStep = size_t{4} << 20;
  static std::atomic<size_t> growth_since_check = 0;
  if ((growth_since_check += growth) < std::max(limit / 32, kLeastStep)) return;
  growth_since_check = 0;
  if (ResidentBytes() > limit / 4 * 3) Trim();
}

void TrimIfOver(size_t limit) {
  using Ticks = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(20);
  static std::atomic<Ticks::time_point> next_check;
  const Ticks::time_point now = Ticks::now();
  Ticks::time_point due = next_check;
  if (now < due || !next_check.compare_exchange_strong(due, now + kInterval)) return;
  if (ResidentBytes() > limit) Trim();
}

}  // namespace spate
