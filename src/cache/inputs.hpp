#pragma once

#include "cache/input_record.hpp"
#include "cache/input_watch.hpp"
#include "model/verdict.hpp"

namespace cudaop::core {

struct ReadFiles {
  /// Sources and headers, or the inputs of a link apart from its objects.
  Paths files;
  /// What the assembler read, if it could be asked.
  std::optional<Paths> embedded = {};
};

struct RecordedInputs {
  std::string record;
  /// Why the result must not be reused, if so.
  std::optional<Verdict> doubt;
};

/// Sources are scanned for the headers that they might include.
enum class ReadAs { sources, linked_files };

/// Records what a tool has just read, and checks each part with `watch`.
RecordedInputs record_inputs(const ReadFiles& read, ReadAs read_as, const SearchedFolders& folders,
                             InputWatch& watch);

}  // namespace cudaop::core
