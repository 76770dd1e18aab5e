#pragma once

// This program replaces operator new, to count allocations and to make one fail.

#include <cstdint>

namespace circlet::test::heap {

int64_t Allocations();  // So far.
int64_t LiveBytes();

// The allocation that comes after this many more fails. Negative for none.
void FailAfter(int64_t allocations);
bool FailurePending();

}  // namespace circlet::test::heap
