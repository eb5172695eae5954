#pragma once

#include <map>
#include <set>

#include "base/files.hpp"
#include "command/install_folders.hpp"

namespace cudaop::core {

/// Where a tool looks for its inputs. See `Compile`.
struct SearchedFolders {
  Paths movable;
  Paths fixed;
  InstallFolders installed = {};
  /// The source, and the names of forced includes: where a precompiled header can come in.
  Path source = {};
  Strings forced = {};
  /// Names that the tool looks for unasked, and may leave out of its list.
  Strings implied = {};
  /// The one that it forces on every source, and so looks for in the working folder too.
  std::string implied_first = {};
  /// The values of -D, any of which may be a header's name.
  Strings definitions = {};
  /// The source and the -I folders, in which edits are to be expected.
  Paths edited_sources = {};
  Paths edited_folders = {};
};

/// What was seen of files, links and folders whose times alone do not show that they are older than
/// a tool's run.
using Sightings = std::set<std::string>;

/// Tells whether what a tool read may have changed while it ran. Make it before the tool starts.
class InputWatch {
 public:
  /// The file system's clock is read in `writable`. `earlier` is from the end of an earlier run.
  InputWatch(const SearchedFolders& folders, const Path& writable, Sightings earlier = {});

  /// Whether another change could leave the file's stamp as it is.
  bool is_fresh(const FileStatus& status) const;

  /// `hash` is that of the contents, if they count.
  void check_file(const std::string& path, const FileStatus& status, const std::string& hash);
  /// The links and folders on the way to a path.
  void check_way(const Path& path);
  /// That the absence of these names from the folder is no news.
  void check_absent(const std::string& folder, const Strings& names);

  /// Something that may have changed; empty if nothing did.
  const std::string& unsettled() const { return unsettled_; }
  const Sightings& sightings() const { return seen_; }

 private:
  void look_ahead(const SearchedFolders& folders);
  void list(const Path& folder);
  void sight(const std::string& path, const std::string& sighting);

  std::int64_t started_ = 0;
  Sightings before_;
  Sightings seen_;
  std::set<std::string> walked_;
  std::map<std::string, std::uint64_t> folder_inodes_;
  std::map<std::uint64_t, Strings> listings_;
  std::string unsettled_;
};

}  // namespace cudaop::core
