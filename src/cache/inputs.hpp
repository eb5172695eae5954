#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/path.hpp"

// A record of everything that one compile or link read: the files' contents, and enough about the
// searched folders to notice a new file that would now be found first. Its lines, with tabs between
// the fields:
//
//   file    HASH STAMP PLACE         a file's contents
//   shared  HASH STAMP PLACE         a shared library's size and time
//   exists  0|1  -     PLACE         a header that was looked for beside the file that named it
//   folder  HASH STAMP PLACE PREFIX  which of the `name`s below PREFIX are in PLACE/PREFIX
//   name    NAME
//
// PLACE is "N:path" below the Nth movable folder, or ":path". While STAMP (size, times and inode)
// is unchanged the file is not read again; "-" stands where it was too fresh to tell.

namespace cudaop::core {

/// Where a tool looked for its inputs. See `Compile`.
struct SearchedFolders {
  Paths movable;
  Paths fixed;
  /// The source, and the names of forced includes: where a precompiled header can come in.
  Path source = {};
  Strings forced = {};
};

/// What a look at each input saw, to compare with the next.
using Sightings = std::map<std::string, std::string>;

struct RecordedInputs {
  std::string record;
  /// An input that may have changed while the tool ran; empty if none did.
  std::string unsettled;
  /// Why the result must not be reused; empty if it may.
  std::string untrackable;
  /// An input that mentions __DATE__, __TIME__ or __TIMESTAMP__; empty if none does.
  std::string reads_clock;
  Sightings sightings;
};

/// A time, on the file system's clock, that every later change reaches and no earlier one does.
std::int64_t begin_watching_inputs();

/// Whether the file is there and may have been written at or after that time.
bool written_since(const Path& file, std::int64_t started);

/// Records `files`, which a tool started at `started` has just read. A file whose time says nothing
/// (it is too recent, or from another clock) is settled if it looks as it did `before` that run.
RecordedInputs record_inputs(const Paths& files, bool are_sources, const SearchedFolders& folders,
                             std::int64_t started, const Sightings& before);

/// What differs from the record, or nothing if it holds with the movable folders where they now
/// are.
std::optional<std::string> find_change(std::string_view record, const Paths& movable);

/// The recorded files, where they now are.
Paths recorded_files(std::string_view record, const Paths& movable);

}  // namespace cudaop::core
