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
  /// Where `recipe` has put the sources that were given as text; empty if there are none.
  Path inline_folder() const { return inline_sources_.empty() ? Path() : stored_->folder(); }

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
