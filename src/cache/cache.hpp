#pragma once

#include <memory>
#include <optional>

#include "base/files.hpp"
#include "cache/lock.hpp"

// The folder "v1" of the cache holds:
//
//   objects/KEY/NAME/, libraries/KEY/NAME/   an entry: the output, its `record` and its `log`
//   work/     private folders in which entries are made
//   locks/    one file for each key that is being built
//   facts/    what discovery remembers
//   sources/  sources that were given as text
//   notes/    what each source was last built with, to explain a miss
//
// An entry appears by one rename, under a NAME that nobody else can pick, and never changes. So no
// builder can lose a race, and no reader can see half an entry.

namespace cudaop::core {

enum class Shelf { objects, libraries };

struct Entry {
  Path folder;
  Path output;
  std::string output_hash;
  /// For people: the source's or the library's name.
  std::string label;
  /// See cache/inputs.hpp.
  std::string inputs;
};

/// Nothing for an entry that is cut short, damaged or of a later format.
std::optional<Entry> read_entry(const Path& folder);

/// A private folder for one build. It is removed with this object, or if the process is killed, by
/// a later build.
class Workspace {
 public:
  explicit Workspace(const Path& parent);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { remove_tree(path_); }

  const Path& path() const { return path_; }
  /// Where the output and whatever else belongs to the entry go.
  Path entry() const { return path_ / "entry"; }

  /// Removes the workspaces in `parent` whose builders are gone.
  static void sweep(const Path& parent);

 private:
  Path path_;
  FileLock lock_;
};

class Cache {
 public:
  enum class Access { own, read_only };

  /// `folder` is the one that the user names. Nothing is written until something is built.
  explicit Cache(const Path& folder, Access access = Access::own)
      : root_(folder / "v1"), access_(access) {}

  const Path& root() const { return root_; }
  Path shelf(Shelf shelf) const {
    return root_ / (shelf == Shelf::objects ? "objects" : "libraries");
  }

  struct Lookup {
    std::optional<Entry> entry;
    /// Why the newest entry with this key does not hold; empty if there is none.
    std::string change;
  };
  /// An entry that is whole and whose inputs are unchanged. It is marked as used.
  Lookup find(Shelf shelf, const std::string& key, const Paths& movable) const;

  /// Creates the folders that building needs.
  void prepare() const;
  Path lock_file(const std::string& key) const { return root_ / "locks" / key; }
  Path work_folder() const { return root_ / "work"; }

  /// Turns the workspace's `entry()` folder into an entry.
  Entry publish(Shelf shelf, const std::string& key, const Workspace& workspace,
                const std::string& output_name, const std::string& label,
                const std::string& inputs) const;

 private:
  Path root_;
  Access access_;
};

}  // namespace cudaop::core
