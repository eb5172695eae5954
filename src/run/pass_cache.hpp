#pragma once

#include "cache/costs.hpp"
#include "command/command.hpp"
#include "run/jobs.hpp"
#include "run/nvcc_listing.hpp"

namespace cudaop::core {

/// Whether each of nvcc's passes reads and writes only the files on its command line.
bool can_cache_passes(const Compile& compile);

/// One run of cudafe++, cicc or ptxas as the cache knows it: by the toolkit, its options and the
/// contents of its input. The names of nvcc's temporary files do not count, and are replaced in
/// what it writes. No trouble with the cache is reported.
class CachedPass {
 public:
  /// To be made when the pass's input is there, and its outputs are not.
  CachedPass(const Compile& compile, const NvccListing& listing, const NvccListing::Line& line,
             const Cache& cache);
  /// For any other pass, with all that its one output depends on.
  CachedPass(const Compile& compile, const std::string& pass, Strings fields, const Path& output,
             const Cache& cache);

  /// Whether it was run before, with any module id.
  bool is_known() const;
  /// `module_id` is empty for a pass that reads none.
  std::optional<FinishedJob> restore(const std::string& module_id) const;
  void keep(const FinishedJob& job, const std::string& module_id) const;

 private:
  std::string style(const std::string& module_id) const;
  /// Nothing if some temporary name would remain.
  std::optional<std::string> without_names(std::string text) const;
  std::string with_names(std::string text) const;

  const Compile& compile_;
  const Cache& cache_;
  std::string label_;
  std::string scratch_;
  /// Those of the temporary files, with and without their folder.
  Strings names_;
  Paths outputs_;
  std::string key_;
};

}  // namespace cudaop::core
