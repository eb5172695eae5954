#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/files.hpp"
#include "cache/confirmed.hpp"
#include "cache/lock.hpp"
#include "command/install_folders.hpp"
#include "model/verdict.hpp"

// The folder "v1" of the cache holds:
//
//   objects/, libraries/, passes/  in KEY/NAME/ an entry: the output, its record and its companions
//   work/                          private folders in which entries are made
//   locks/                         one file for each key that is being built
//   facts/                         what discovery remembers, and what reading inputs has confirmed
//   sources/                       sources that were given as text
//   notes/                         what each source was last built with, to explain a miss
//   costs/                         the time and memory that each source's passes took
//   statistics
//
// An entry appears by one rename, under a NAME that nobody else can pick, and never changes. So no
// builder can lose a race, and no reader can see half an entry.

namespace cudaop::core {

enum class Shelf { objects, libraries, passes, sources };

struct Entry {
  Path folder;
  Path output;
  std::string output_hash;
  /// For people: the source's or the library's name.
  std::string label;
  /// See cache/inputs.hpp.
  std::string inputs;
  /// The hashes of its other files by name: the tool's messages, a depfile, a .gcno.
  std::map<std::string, std::string> companions = {};
  /// The language, colours and width of the messages, as a hash; empty if any will do.
  std::string style = {};
  /// How long the tools took to make it.
  std::int64_t milliseconds = 0;
};

/// Nothing for an entry that is cut short, damaged or of a later format.
std::optional<Entry> read_entry(const Path& folder);

class Cache;

/// A private folder for one build. It is removed with this object, or if the process is killed, by
/// a later build.
class Workspace {
 public:
  explicit Workspace(const Cache& cache);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { remove_tree(path_); }

  const Path& path() const { return path_; }
  /// Where the output and whatever else belongs to the entry go.
  Path entry() const { return path_ / "entry"; }

  /// Removes the workspaces whose builders are gone.
  static void sweep(const Cache& cache);

 private:
  Path path_;
  FileLock lock_;
};

class Cache {
 public:
  enum class Access { own, read_only };

  /// `folder` is the one that the user names. Nothing is written until something is built.
  Cache(const Path& folder, const Context& context, Access access = Access::own)
      : root_(folder / "v1"), context_(&context), access_(access) {}

  const Context& context() const { return *context_; }
  const Path& root() const { return root_; }
  Path shelf(Shelf shelf) const;

  struct Lookup {
    std::optional<Entry> entry;
    /// Why the newest entry with this key does not hold, if there is one.
    std::optional<Verdict> change;
  };
  /// An entry that is whole and whose inputs are unchanged. It is marked as used.
  Lookup find(Shelf shelf, const std::string& key, const Roots& roots,
              const std::string& style = {}, Confirmed* confirmed = nullptr) const;

  /// Creates the folders that building needs.
  void prepare() const;
  Path lock_file(const std::string& key) const { return root_ / "locks" / key; }
  Path work_folder() const { return root_ / "work"; }

  /// Turns the workspace's `entry()` folder into an entry. Its other files become companions. Of
  /// `entry`, the output's name, the label, the inputs, the style and the time count.
  Entry publish(Shelf shelf, const std::string& key, const Workspace& workspace, Entry entry) const;

 private:
  Path root_;
  const Context* context_;
  Access access_;
};

}  // namespace cudaop::core
