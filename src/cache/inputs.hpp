#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "cache/input_record.hpp"

namespace cudaop::core {

/// Where a tool looked for its inputs. See `Compile`.
struct SearchedFolders {
  Paths movable;
  Paths fixed;
  /// The source, and the names of forced includes: where a precompiled header can come in.
  Path source = {};
  Strings forced = {};
  /// The values of -D, any of which may be a header's name.
  Strings definitions = {};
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

}  // namespace cudaop::core
