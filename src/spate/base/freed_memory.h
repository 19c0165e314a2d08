#pragma once

#include <cstddef>

// An allocator keeps freed memory for a while, such as the arrays that a table has outgrown. Near the memory limit it
// must not. Both functions are cheap enough to call for each block.
namespace spate {

// For a holder that has just grown by `growth` bytes.
void TrimIfNear(size_t limit, size_t growth);
// For work on disk, which grows no holder but goes on freeing its buffers.
void TrimIfOver(size_t limit);

}  // namespace spate
