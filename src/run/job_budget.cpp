#include "run/job_budget.hpp"

namespace cudaop::core {
namespace {

/// What is left free for everything else.
std::int64_t reserve(const Memory& memory) {
  return std::min(memory.total / 16, std::int64_t{512} << 20);
}

}  // namespace

bool may_start(const Budget& budget, std::uint64_t id, const AskMemory& ask) {
  std::vector<const Claim*> running;
  std::int64_t promised = 0;
  std::int64_t used = 0;
  std::vector<const Claim*> waiting;
  const auto need = [&](const Claim& claim) {
    return std::max(
        {claim.expected_bytes, claim.used_bytes,
         claim.guessed && claim.expected_bytes > small_job_bytes ? budget.least_guess : 0});
  };
  for (const Claim& claim : budget.claims) {
    if (claim.started == 0) {
      waiting.push_back(&claim);
      continue;
    }
    if (claim.alone) return false;
    running.push_back(&claim);
    promised += need(claim);
    used += claim.used_bytes;
  }
  std::sort(waiting.begin(), waiting.end(), [](const Claim* a, const Claim* b) {
    return std::pair(a->rank, a->id) < std::pair(b->rank, b->id);
  });

  // Those ahead count as started, and one that lacks memory holds up the rest.
  std::optional<Memory> memory;
  for (const Claim* claim : waiting) {
    const auto counts = [&](const Claim* other) { return other->setting <= claim->setting; };
    if (std::ranges::count_if(running, counts) >= claim->limit) continue;
    promised += need(*claim);
    if (!running.empty()) {
      if (!memory) memory = ask();
      if (claim->alone ||
          promised + reserve(*memory) > std::min(memory->free, memory->total - used) + used)
        return false;
    }
    if (claim->id == id || claim->alone) return claim->id == id;
    running.push_back(claim);
  }
  return false;
}

bool must_stop(const Budget& budget, std::uint64_t id, std::int64_t now, const AskMemory& ask) {
  const Claim* youngest = nullptr;
  std::int64_t large = 0;
  std::int64_t used = 0;
  for (const Claim& claim : budget.claims) {
    used += claim.used_bytes;
    if (claim.used_bytes < small_job_bytes) continue;
    ++large;
    if (youngest == nullptr || claim.started > youngest->started) youngest = &claim;
  }
  // The last one's memory takes a moment to come back.
  if (large < 2 || youngest->id != id || now < budget.last_stop + 250) return false;
  const Memory memory = ask();
  return std::min(memory.free, memory.total - used) < reserve(memory);
}

std::int64_t bytes_to_compile(const Compile& compile) {
  return usual_job_bytes * (defines(compile, "TORCH_API_INCLUDE_EXTENSION_H") ? 2 : 1);
}

}  // namespace cudaop::core
