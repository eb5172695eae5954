#pragma once

#include "cache/cache.hpp"
#include "cache/key.hpp"

namespace cudaop::core {

/// The caches that one run may use: the user's own, and the read-only layers below it.
class Store {
 public:
  enum class Use {
    /// Libraries are loaded from the cache itself, so one that is not usable is an error.
    load_in_place,
    /// Results are copied out, so a temporary folder can stand in.
    copy_out,
    /// Results last only as long as this object.
    temporary,
  };

  Store(Use use, const Context& context);

  /// Whether what is stored outlives this object.
  bool lasts() const { return !stand_in_; }
  const Cache& own() const { return own_; }
  /// That cache, or null if nothing lasts.
  const Cache* lasting() const { return lasts() ? &own_ : nullptr; }

  Cache::Lookup find(Shelf shelf, const Key& key, const Roots& roots,
                     const std::string& style = {}) const;
  /// `inputs_name` is "the source" or "the objects".
  Verdict explain_miss(const Cache::Lookup& lookup, const Key& key, const std::string& label,
                       const std::string& inputs_name) const;

  /// Throws if nothing can be written.
  void prepare_for_writing() const;
  /// Publishes, and prunes if it is time. Unless it is `reusable`, no lookup will find the entry.
  Entry add(Shelf shelf, const Key& key, const Workspace& workspace, const Entry& entry,
            bool reusable = true) const;

 private:
  Path usable_folder(Use use, const Context& context);

  std::optional<TemporaryFolder> stand_in_;
  std::vector<Cache> layers_;
  Cache own_;
};

/// The hash of a source or an object. Throws if it cannot be read.
std::string hash_input(const Path& file);

}  // namespace cudaop::core
