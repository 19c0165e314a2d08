#include "spate/exec/block_store.h"

#include <mutex>

#include "spate/base/freed_memory.h"
#include "spate/base/memory_budget.h"
#include "spate/exec/exchange.h"
#include "spate/io/drain.h"
#include "spate/state/spill_file.h"
#include "spate/state/state_record.h"
#include "spate/types/row_codec.h"

namespace spate {
namespace {

struct StoredBlock {
  Block block;  // Without columns if it is on disk.
  size_t bytes = 0;
  std::optional<RowCodec> codec;
  SpillFile::Extent extent;
};

Result<StoredBlock> Spill(const Block& block, SpillFile& file) {
  RowCodec codec(TypesOf(block), RowCodec::Use::kValues);
  const EncodedRows rows = codec.Encode(block.columns, block.rows);
  Buffer<char> bytes(rows.byte_size() + block.rows * kMaxVarintBytes);
  char* out = bytes.data();
  for (size_t row = 0; row < block.rows; ++row) out = CopyBytes(StoreVarint(out, rows[row].size()), rows[row]);
  const SpillFile::Extent extent = SPATE_TRY(file.Append({bytes.data(), out}));
  return StoredBlock{.block = {.rows = block.rows}, .codec = std::move(codec), .extent = extent};
}

Result<Block> ReadSpilled(const StoredBlock& stored, const SpillFile& file) {
  Buffer<char> bytes;
  SPATE_TRY(file.Read(stored.extent, bytes));
  Buffer<std::string_view> rows(stored.block.rows);
  for (const char* cursor = bytes.data(); std::string_view& row : rows) row = TakeBytes(cursor, ReadVarint(cursor));
  return Block{stored.codec->Decode(rows), rows.size()};
}

}  // namespace

struct BlockStore::Shared {
  Shared(size_t count, MemoryBudget* budget, Place place)
      : lists(count), place(place), budget(budget), file(budget ? budget->spill_folder() : ""), share(budget) {}

  bool TryHold(size_t bytes) {
    const std::lock_guard lock(mutex);
    const bool fits = place == Place::kWhereItFits && share.Allows(share.bytes() + bytes);
    if (fits) share.Set(share.bytes() + bytes);
    return fits;
  }

  Result<Block> Take(StoredBlock stored) {
    if (stored.codec) {
      TrimIfOver(budget->limit());
      return ReadSpilled(stored, file);
    }
    const std::lock_guard lock(mutex);
    share.Set(share.bytes() - stored.bytes);
    return std::move(stored.block);
  }

  std::vector<std::vector<StoredBlock>> lists;
  Place place;
  const MemoryBudget* budget;
  SpillFile file;
  std::mutex mutex;
  MemoryShare share;
  std::atomic<size_t> rows = 0;
};

BlockStore::BlockStore(size_t lists, MemoryBudget* budget, Place place)
    : shared_(std::make_shared<Shared>(lists, budget, place)) {}

Result<BlockStore> BlockStore::Fill(const Context& context, Readers readers) {
  BlockStore store(readers.size(), context.memory);
  SPATE_TRY(context.pool->ParallelFor(readers.size(), [&](size_t split) {
    const ReaderPtr reader = std::move(readers[split]);
    return DrainReader(context, *reader, [&](Block block) { return store.Add(split, std::move(block)); });
  }));
  return store;
}

size_t BlockStore::AddList() {
  shared_->lists.emplace_back();
  return shared_->lists.size() - 1;
}

Status BlockStore::Add(size_t list, Block block) {
  if (block.rows == 0) return {};
  shared_->rows += block.rows;
  const size_t bytes = block.ByteSize();
  StoredBlock stored =
      shared_->TryHold(bytes) ? StoredBlock{std::move(block), bytes} : SPATE_TRY(Spill(block, shared_->file));
  if (stored.codec) TrimIfOver(shared_->budget->limit());
  shared_->lists[list].push_back(std::move(stored));
  return {};
}

bool BlockStore::FitsIndexed() const {
  constexpr size_t kIndexBytesPerRow = 32;
  const size_t held = shared_->share.bytes();
  return shared_->file.size() == 0 && (held == 0 || shared_->share.Allows(held + shared_->rows * kIndexBytesPerRow));
}

Readers BlockStore::Read() && {
  Readers readers;
  for (std::vector<StoredBlock>& list : shared_->lists) {
    if (list.empty()) continue;
    readers.push_back(MakeReader([shared = shared_, &list, next = size_t{0}]() mutable -> Result<std::optional<Block>> {
      if (next == list.size()) return std::nullopt;
      return SPATE_TRY(shared->Take(std::move(list[next++])));
    }));
  }
  shared_.reset();
  return readers;
}

}  // namespace spate
