#include "spate/state/key_group_queue.h"

#include "spate/base/freed_memory.h"

namespace spate {

Status KeyGroupQueue::Flush() {
  for (Group& group : groups_) {
    if (group.newest.empty()) continue;
    const Buffer<char> entries = std::move(group.newest);
    group.older.push_back(SPATE_TRY(file_.Append(entries)));
  }
  buffered_ = 0;
  TrimIfOver(memory_limit_);
  return {};
}

Result<bool> KeyGroupQueue::ReadRun(size_t key_group, size_t index, Buffer<char>& into) const {
  TrimIfOver(memory_limit_);
  const Group& group = groups_[key_group];
  if (index < group.older.size()) {
    SPATE_TRY(file_.Read(group.older[index], into));
    return true;
  }
  into.clear();
  if (index == group.older.size()) into.append(group.newest);
  return !into.empty();
}

Status KeyGroupQueue::Read(size_t key_group, FunctionRef<Status(std::string_view)> consume) const {
  Buffer<char> run;
  for (size_t index = 0; SPATE_TRY(ReadRun(key_group, index, run)); ++index) {
    SPATE_TRY(consume({run.data(), run.size()}));
  }
  return {};
}

}  // namespace spate
