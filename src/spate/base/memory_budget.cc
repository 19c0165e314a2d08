#include "spate/base/memory_budget.h"

#include <algorithm>
#include <fstream>

#include <unistd.h>

#include "spate/base/freed_memory.h"

namespace spate {
namespace {

// A cgroup is also bound by the limits of those above it. A file that says "max" sets none.
size_t LowestLimit(const std::string& root, std::string group, const char* file) {
  size_t lowest = SIZE_MAX;
  while (true) {
    if (size_t limit = 0; std::ifstream(root + group + "/" + file) >> limit) lowest = std::min(lowest, limit);
    if (group.empty()) return lowest;
    group.resize(group.rfind('/'));
  }
}

}  // namespace

size_t MemoryBudget::buffer_bytes() const { return std::min(limit_ / 32 / threads_, size_t{32} << 20); }

bool MemoryShare::Allows(size_t bytes) const {
  if (!budget_) return true;
  // The last quarter is for the program itself, and for readers, writers and other buffers.
  return budget_->held_ - bytes_ + 2 * bytes <= budget_->limit_ / 4 * 3;
}

void MemoryShare::Set(size_t bytes) {
  if (budget_ && bytes != bytes_) budget_->held_ += bytes - bytes_;
  if (budget_ && bytes > bytes_) TrimIfNear(budget_->limit_, bytes - bytes_);
  bytes_ = bytes;
}

size_t AvailableMemory() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const size_t path = line.find(":/");
    if (path == std::string::npos) continue;
    if (line.starts_with("0::")) {
      bytes = std::min(bytes, LowestLimit("/sys/fs/cgroup", line.substr(path + 1), "memory.max"));
    } else if (line.substr(0, path).ends_with(":memory")) {
      bytes = std::min(bytes, LowestLimit("/sys/fs/cgroup/memory", line.substr(path + 1), "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

}  // namespace spate
