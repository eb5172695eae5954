#include "cache/costs.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"

namespace cudaop::core {

CostHistory::CostHistory(const Path& file, const Cache* cache) {
  if (cache == nullptr) return;
  file_ = cache->root() / "costs" /
          hash_list({name_of(absolute_path(file).parent_path()), name_of(file)});
  for (const auto& line : split(read_file(file_, 65536).value_or(""), "\n")) {
    if (const Strings fields = split(line, "\t"); fields.size() == 3)
      costs_[fields[0]] = {parse_integer(fields[1]).value_or(0),
                           parse_integer(fields[2]).value_or(0)};
  }
}

std::optional<Cost> CostHistory::of(const std::string& pass) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto found = costs_.find(pass);
  return found != costs_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Cost> CostHistory::total() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  Cost sum;
  for (const auto& [pass, cost] : costs_) sum.add(cost);
  return costs_.empty() ? std::nullopt : std::optional(sum);
}

void CostHistory::remember(const std::string& pass, const Cost& cost) {
  const std::lock_guard<std::mutex> lock(mutex_);
  costs_[pass] = cost;
  std::string text;
  for (const auto& [name, one] : costs_)
    text += join({name, std::to_string(one.milliseconds), std::to_string(one.bytes)}, "\t") + "\n";
  try {
    if (!file_.empty()) replace_file(file_, text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace cudaop::core
