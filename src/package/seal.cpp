#include "package/seal.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <boost/filesystem/operations.hpp>

#include "base/error.hpp"
#include "package/manifest.hpp"
#include "package/recipe_paths.hpp"
#include "package/run_path.hpp"

namespace cudaop::core {
namespace {

/// `text`, the package as it is, with this op's target added or replaced.
std::string cmake_package_text(std::string text, const Path& library, const std::string& target) {
  const std::string opening = "if(NOT TARGET " + target + ")\n";
  const std::string closing = "endif()\n";
  if (const auto start = text.find(opening); start != std::string::npos) {
    const auto end = text.find(closing, start);
    text.erase(start, end == std::string::npos ? end : end + closing.size() - start);
  }
  if (!text.empty() && text.back() != '\n') text += '\n';
  return text + opening + "  add_library(" + target + " SHARED IMPORTED)\n  set_property(TARGET " +
         target + " PROPERTY IMPORTED_LOCATION \"${CMAKE_CURRENT_LIST_DIR}/" +
         cmake_escaped(name_of(library)) + "\")\n" + closing;
}

std::optional<Manifest> manifest_if_whole(const Path& file) {
  try {
    return read_manifest(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool holds_sources(const std::optional<Manifest>& manifest) {
  return manifest && !manifest->sources_hash.empty() && manifest->shares.empty();
}

/// The manifest of another variant of the op that holds sources; empty if there is none.
Path holder_of_sources(const Path& manifest_file, const std::string& name) {
  // Others may rely on this one.
  if (holds_sources(manifest_if_whole(manifest_file))) return {};
  const Path folder = real_path(manifest_file.parent_path());
  for (const auto& file : manifests_in(folder.parent_path())) {
    const auto other = manifest_if_whole(file);
    if (holds_sources(other) && other->recipe.name == name && other->in_variant_folder) return file;
  }
  return {};
}

/// Adds the library and its manifest to `staged`. Returns the manifest whose sources it shares.
Path stage_op(StagedFiles& staged, const Path& from, const Path& library, const Strings& run_path,
              const Manifest& manifest, const Shipment& shipment) {
  const Path manifest_file = library.string() + manifest_ending;
  const Path base = manifest.in_variant_folder && !shipment.sources.empty()
                        ? holder_of_sources(manifest_file, shipment.recipe.name)
                        : Path();
  const Path copy = staged.add(library);
  copy_into_place(from, copy);
  write_run_path(copy, run_path, library);
  if (from == library)
    boost::filesystem::permissions(copy, boost::filesystem::status(from).permissions());
  const Path text = staged.add(manifest_file);
  write_file(text, manifest_text(manifest, shipment, base));
  return read_manifest(text).shares.empty() ? Path() : base;
}

void warn_of_missing_libraries(const Provenance& op, const Manifest& manifest, const Path& library,
                               const Strings& run_path, const Log& log) {
  DynamicInfo sealed;
  sealed.search_path = run_path;
  const Strings folders = to_strings(search_folders(sealed, library));
  for (const auto& [name, file] : own_shared_libraries(op)) {
    if (!has(manifest.needed, name) || find_library(":" + name, folders)) continue;
    log.warning(manifest.library + " needs " + name + ", which is not in its package; copy " +
                file.string() + " beside it under that name");
  }
}

/// Variants that were packaged before an edit hold the old code.
void warn_of_older_variants(const Path& manifest_file, const Shipment& shipment,
                            const std::string& replaced_sources, const Log& log) {
  const Path folder = real_path(manifest_file.parent_path());
  const std::string own_sources = read_manifest(manifest_file).sources_hash;
  for (const auto& file : manifests_in(folder.parent_path())) {
    const auto other = manifest_if_whole(file);
    if (!other || !other->in_variant_folder || other->recipe.name != shipment.recipe.name ||
        file.parent_path() == folder)
      continue;
    const std::string name = name_of(file.parent_path());
    if (!other->shares.empty() && other->shares == replaced_sources &&
        replaced_sources != own_sources)
      log.warning("the variant " + name +
                  " relied on the sources that were replaced; package it again");
    if (!holds_sources(other)) continue;
    for (const auto& [source, text] : read_shipment(file).sources) {
      const auto own = shipment.sources.find(source);
      if (own == shipment.sources.end() || own->second == text) continue;
      log.warning("the variant " + name + " was built from another " + name_of(source) +
                  "; after an edit, package every variant again");
      break;
    }
  }
}

}  // namespace

void seal(const Path& built, const Path& library, const Provenance& op, const SealOptions& options,
          const Context& context) {
  const std::string& package = options.cmake_package;
  if (!std::ranges::all_of(package, is_word_character)) {
    throw Error(Failure::input, quote(package) + " cannot be the name of a CMake package",
                "use letters, digits and '_'");
  }
  if (is_stream(library))
    throw Error(Failure::input, "an op cannot be packaged into " + library.string(),
                "name a file or a folder");
  const ElfFile file(built);
  Manifest manifest = describe_library(file, op.recipe, op.toolchain);
  manifest.library = name_of(library);
  manifest.in_variant_folder = options.in_variant_folder;
  const Strings run_path =
      portable_run_path(file.dynamic_info(), manifest.cuda.major, options.site_packages);
  const Shipment shipment = make_shipment(op, options.with_sources, context);

  // Ops that are built side by side may write one CMake package.
  const Path folder = absolute_path(library).parent_path();
  make_folders(folder);
  const Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::flock(lock.get(), LOCK_EX);
  const Path manifest_file = absolute_path(library).string() + manifest_ending;
  const std::string replaced = manifest_if_whole(manifest_file).value_or(Manifest()).sources_hash;
  StagedFiles staged;
  const Path base = stage_op(staged, built, absolute_path(library), run_path, manifest, shipment);
  if (!package.empty()) {
    const Path config = folder / (package + "Config.cmake");
    write_file(staged.add(config), cmake_package_text(read_file(config).value_or(""), library,
                                                      package + "::" + op.recipe.name));
  }
  if (options.trial) return;
  staged.commit();

  const Log& log = context.log;
  warn_of_missing_libraries(op, manifest, library, run_path, log);
  if (manifest.in_variant_folder) warn_of_older_variants(manifest_file, shipment, replaced, log);
  if (!base.empty())
    log.note("the sources of " + op.recipe.name + " are shared with the variant " +
             base.parent_path().string() + ", so ship the two together");
  log.note("for a wheel with " + manifest.library + ": auditwheel repair " +
           join(auditwheel_options(manifest.needed), " "));
}

Path add_variant(const Path& manifest_file, const Path& package) {
  Manifest manifest = read_manifest(manifest_file);
  const Path from = manifest_file.parent_path() / manifest.library;
  const DynamicInfo info = ElfFile(from).dynamic_info();
  const Strings run_path =
      manifest.in_variant_folder ? info.search_path : run_path_from_below(info);
  manifest.in_variant_folder = true;
  const Path library = absolute_path(package / variant_name(manifest) / manifest.library);
  StagedFiles staged;
  stage_op(staged, from, library, run_path.empty() ? Strings{"$ORIGIN"} : run_path, manifest,
           read_shipment(manifest_file));
  staged.commit();
  return library.string() + manifest_ending;
}

}  // namespace cudaop::core
