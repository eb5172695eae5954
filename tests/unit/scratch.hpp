#pragma once

#include "base/files.hpp"

namespace cudaop::core {

/// A folder in memory, for code whose job is to read and write files.
class Scratch {
 public:
  const Path& path() const { return folder_.path(); }
  Path operator/(const std::string& name) const { return path() / name; }

  Path write(const std::string& name, std::string_view text) const {
    replace_file(path() / name, text);
    return path() / name;
  }

 private:
  TemporaryFolder folder_{"/dev/shm"};
};

}  // namespace cudaop::core
