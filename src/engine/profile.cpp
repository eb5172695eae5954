#include "engine/profile.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace cudaop::core {
namespace {

/// A cache hit renames its files into place. That would replace a link or a device where the
/// compiler writes through it, so such outputs are not cached.
std::optional<Verdict> doubt_about_outputs(const Paths& outputs, const Path& source) {
  Paths seen = {real_path(source)};
  for (const auto& file : outputs) {
    struct stat status {};
    const bool is_special =
        ::lstat(file.c_str(), &status) == 0 &&
        (!S_ISREG(status.st_mode) || status.st_nlink > 1 || ::access(file.c_str(), W_OK) != 0);
    const bool has_folder = ::access(absolute_path(file).parent_path().c_str(), W_OK | X_OK) == 0;
    if (file.empty() || is_special || !has_folder || has(seen, real_path(file)))
      return Verdict{Reason::odd_output, quote(file.string())};
    seen.push_back(real_path(file));
  }
  return std::nullopt;
}

}  // namespace

Paths Profile::written() const {
  Paths files = side_files;
  if (!given_output.empty()) files.push_back(given_output);
  return files;
}

Profile profile_of(const Compile& compile) {
  Profile profile{.label = name_of(compile.source),
                  .output_name = "object" + std::string(compile.product.spec->ending),
                  .roots = compile.roots(),
                  .side_files = side_files(compile),
                  .tools = compile.helpers.stamps};
  if (!compile.spelling) return profile;
  if (compile.depfile) profile.side_files.push_back(compile.depfile->file);
  Paths outputs = profile.side_files;
  outputs.push_back(profile.given_output = compile.output);
  profile.doubt = compile.doubt ? compile.doubt : doubt_about_outputs(outputs, compile.source);
  return profile;
}

Profile profile_of(const Link& link) {
  return {.shelf = link.tool == Tool::host ? Shelf::libraries : Shelf::objects,
          .label = name_of(link.output),
          .output_name = name_of(link.output),
          .read_as = ReadAs::linked_files,
          .given_output = link.spelling ? link.output : Path(),
          .tools = link.helpers.stamps,
          .doubt = link.spelling ? std::optional(link.why_uncached) : std::nullopt};
}

Profile profile_of(const KernelCompile& kernel) {
  return {.label = (kernel.precompiles ? "the headers of " : "") + name_of(kernel.compile.source),
          .output_name = kernel.precompiles ? "headers.pch" : "kernel.bin",
          .roots = kernel.compile.roots()};
}

}  // namespace cudaop::core
