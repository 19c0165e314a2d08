#pragma once

#include <array>
#include <vector>

#include "spate/base/function_ref.h"
#include "spate/base/memory_budget.h"
#include "spate/state/key_group.h"
#include "spate/state/spill_file.h"

namespace spate {

// Entries that arrive in any order and are read back a key group at a time. All but a buffer's worth is on disk.
class KeyGroupQueue {
 public:
  explicit KeyGroupQueue(const MemoryBudget& budget)
      : file_(budget.spill_folder()), memory_limit_(budget.limit()), buffer_bytes_(budget.buffer_bytes()) {}

  // `append` adds one entry to the Buffer<char> that it is given.
  Status Push(size_t key_group, auto append) {
    Buffer<char>& newest = groups_[key_group].newest;
    const size_t before = newest.size();
    append(newest);
    buffered_ += newest.size() - before;
    return buffered_ > buffer_bytes_ ? Flush() : Status();
  }

  bool Has(size_t key_group) const { return !groups_[key_group].newest.empty() || !groups_[key_group].older.empty(); }
  // Hands over runs of whole entries, oldest first. Several threads may read at once.
  Status Read(size_t key_group, FunctionRef<Status(std::string_view)> consume) const;
  // The same, for one run at a time: false after the last.
  Result<bool> ReadRun(size_t key_group, size_t index, Buffer<char>& into) const;

 private:
  struct Group {
    std::vector<SpillFile::Extent> older;
    Buffer<char> newest;
  };

  Status Flush();

  SpillFile file_;
  size_t memory_limit_;
  size_t buffer_bytes_;
  size_t buffered_ = 0;
  std::array<Group, kKeyGroups> groups_;
};

}  // namespace spate
