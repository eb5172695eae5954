#pragma once

#include "cache/stored_sources.hpp"
#include "command.hpp"
#include "model/recipe.hpp"

namespace cudaop::core {

/// The arguments and options that describe an op.
class RecipeOptions {
 public:
  /// The options write to this object, so it must stay where it is.
  void declare(Command& command);

  /// Its paths are absolute, and its sources exist for as long as this object does.
  Recipe recipe(const Context& context);
  bool has_inline_sources() const { return !inline_sources_.empty(); }
  /// Where `recipe` has put them.
  Path inline_folder() const { return stored_ ? stored_->folder() : Path(); }

 private:
  Strings arguments_;
  std::string recipe_file_;
  Strings inline_sources_;
  Strings include_dirs_;
  Strings system_include_dirs_;
  Strings source_architectures_;
  Strings nvcc_flags_;
  std::string build_directory_;
  /// The lists and flags that need no conversion.
  Recipe given_;
  std::string build_type_;
  std::string standard_;
  std::optional<StoredSources> stored_;
};

/// Reads the files in options of the form NAME=FILE.
SourceTexts read_inline_sources(const Strings& assignments);

}  // namespace cudaop::core
