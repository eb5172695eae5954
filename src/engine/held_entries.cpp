#include "engine/held_entries.hpp"

#include <sys/stat.h>

#include "base/error.hpp"

namespace cudaop::core {

void HeldEntries::start() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (std::exchange(started_, true)) return;
  try {
    workspace_.emplace(cache_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk can still give hits.
  }
  for (auto& [output, entry] : entries_) hold(entry);
}

bool HeldEntries::add(const Entry& entry) {
  const std::lock_guard<std::mutex> lock(mutex_);
  // Without its record of inputs, which may be megabytes.
  Entry& added = entries_[entry.output] = {.folder = entry.folder,
                                           .output = entry.output,
                                           .output_hash = entry.output_hash,
                                           .label = entry.label,
                                           .inputs = {},
                                           .companions = entry.companions};
  hold(added);
  return is_file(added.output);
}

void HeldEntries::hold(Entry& entry) {
  if (!workspace_) return;
  const Path folder = workspace_->path() / random_name();
  Strings names = {name_of(entry.output)};
  for (const auto& [name, hash] : entry.companions) names.push_back(name);
  const auto is_linked = [&](const std::string& name) {
    return ::link((entry.folder / name).c_str(), (folder / name).c_str()) == 0;
  };
  // A read-only layer may lie on another file system, and nobody prunes it.
  if (::mkdir(folder.c_str(), 0700) != 0 || !std::ranges::all_of(names, is_linked)) return;
  entry.folder = folder;
  entry.output = folder / names[0];
}

std::optional<Entry> HeldEntries::find(const Path& output) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto found = entries_.find(output);
  return found != entries_.end() ? std::optional(found->second) : std::nullopt;
}

bool HeldEntries::has_lost_one() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return std::ranges::any_of(entries_, [](const auto& one) { return !is_file(one.second.output); });
}

}  // namespace cudaop::core
