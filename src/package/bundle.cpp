#include "package/bundle.hpp"

#include "base/error.hpp"
#include "model/recipe_json.hpp"
#include "package/recipe_paths.hpp"

namespace cudaop::core {
namespace {

constexpr int inputs_format = 1;
constexpr const char* inputs_file = "inputs.json";

/// A recipe taken apart into its folders and all the rest.
class Outline {
 public:
  Outline(Recipe given, Strings flags) : recipe(std::move(given)) {
    change_paths(recipe, anchored);
    Recipe rest = recipe;
    change_paths(rest, [&](PathUse use, const Path& path) -> Path {
      if (path.is_relative()) return path;
      const bool is_folder = use == PathUse::include_dir || use == PathUse::library_dir;
      folders.push_back(is_folder ? path : path.parent_path());
      return is_folder ? "." : path.filename();
    });
    // It only lifts a check.
    std::erase(flags, "-allow-unsupported-compiler");
    const auto name_from = [&](const Strings& parts) {
      return recipe.name + "-" + hash_list(parts).substr(0, 12);
    };
    Strings parts = {to_text(recipe_to_json(rest)), recipe.like_torch ? "like torch" : "",
                     hash_list(flags)};
    name_before_0_2 = name_from(parts);
    parts.emplace_back(recipe.keeps_asserts ? "keeps asserts" : "");
    name = name_from(parts);
  }

  /// "N:path" below the Nth folder, or ":path".
  std::string place_of(const Path& file) const {
    std::size_t nearest = folders.size();
    for (std::size_t i = 0; i < folders.size(); ++i) {
      if (is_within(file.string(), folders[i].string()) &&
          (nearest == folders.size() || folders[i].size() > folders[nearest].size()))
        nearest = i;
    }
    if (nearest == folders.size()) return ":" + file.string();
    return std::to_string(nearest) + ":" + file.string().substr(folders[nearest].size());
  }

  Path file_at(const std::string& place) const {
    if (starts_with(place, ".:")) return absolute_path(place.substr(2));
    const auto colon = place.find(':');
    const auto number =
        static_cast<std::size_t>(parse_integer(place.substr(0, colon)).value_or(-1));
    return (number < folders.size() ? folders[number] : Path()) / place.substr(colon + 1);
  }

  Recipe recipe;
  Paths folders;
  std::string name;
  /// Those bundles do not say whether a build type was named, and serve either way.
  std::string name_before_0_2;
};

/// Shared libraries are found when the op is loaded, so they are no inputs.
std::set<Path> inputs_of(const Recipe& recipe, const std::set<Path>& foreign,
                         const FileHashes& read) {
  std::set<Path> files = own_files(recipe, foreign, read);
  for (const auto& file : linked_files(recipe)) {
    if (!is_shared_library(file) && !foreign.contains(file.parent_path())) files.insert(file);
  }
  return files;
}

/// What differs from the recorded inputs; empty if nothing does.
std::string first_difference(const Json& inputs, const Outline& outline, const Paths& added_folders,
                             FileHashes& hashes) {
  std::set<Path> recorded;
  std::set<std::pair<Path, std::string>> contents;
  for (const auto& [place, hash] : inputs.at("files").items()) {
    const Path file = outline.file_at(place);
    contents.emplace(file.filename(), hash);
    auto known = hashes.find(file);
    if (known == hashes.end()) known = hashes.emplace(file, hash_file(file).value_or("")).first;
    // What no path of the recipe leads to belongs to the machine that built it.
    if (known->second.empty() && !is_digit(place[0])) continue;
    if (known->second != hash)
      return file.string() + (known->second.empty() ? " is gone" : " has changed");
    recorded.insert(real_path(file));
  }
  std::set<Path> foreign;
  for (const auto number : inputs.at("foreign").get<std::vector<std::size_t>>()) {
    if (number < outline.folders.size()) foreign.insert(outline.folders[number]);
  }
  Recipe searched = outline.recipe;
  append(searched.system_include_dirs, added_folders);
  for (const auto& folder : added_folders) {
    if (is_within(folder.string(), "/usr/include") || is_file(folder / "cuda_runtime_api.h"))
      foreign.insert(folder);
  }
  for (const auto& file : inputs_of(searched, foreign, {})) {
    // A variable's folder may have moved with the program.
    const bool is_same = lies_in_any(file, added_folders) &&
                         contents.count({file.filename(), hash_file(file).value_or("")}) != 0;
    if (!recorded.contains(real_path(file)) && !is_same) return file.string() + " has appeared";
  }
  return {};
}

Json recorded_inputs(const Path& manifest) {
  return read_document(manifest.parent_path() / inputs_file, "list of inputs", inputs_format);
}

bool have_same_sources(const Path& one_manifest, const Path& other_manifest) {
  const Json one = recorded_inputs(one_manifest)["files"];
  const Json other = recorded_inputs(other_manifest)["files"];
  for (const auto& [place, hash] : one.items()) {
    if (other.contains(place) && other.at(place) != hash) return false;
  }
  return true;
}

}  // namespace

void add_to_bundle(const Path& bundle, const Path& library, const Provenance& op,
                   const Strings& flags, const Context& context) {
  const Outline outline(op.recipe, flags);
  Recipe searched = outline.recipe;
  append(searched.system_include_dirs, folders_of_environment(context.environment));
  const std::set<Path> foreign = foreign_folders(searched, op.toolchain, context.environment);
  Json inputs = {{"format", inputs_format}, {"files", Json::object()}, {"foreign", Json::array()}};
  const std::set<Path> named = inputs_of(searched, foreign, op.read);
  for (const auto& file : named)
    inputs["files"][outline.place_of(file)] = hash_file(file).value_or("");
  // The tools found these by ways that the recipe does not show, such as from the working folder.
  const std::string here = absolute_path(".").string() + "/";
  for (const auto& [file, hash] : op.read) {
    if (named.contains(file)) continue;
    inputs["files"][":" + file.string()] = hash;
    if (starts_with(file.string(), here))
      inputs["files"][".:" + file.string().substr(here.size())] = hash;
  }
  for (std::size_t i = 0; i < outline.folders.size(); ++i) {
    if (foreign.contains(outline.folders[i])) inputs["foreign"].push_back(i);
  }
  check_unchanged(op);

  const std::string text = to_text(inputs);
  const Path folder =
      bundle / outline.name / hash_list({text, hash_file(library).value_or("")}).substr(0, 12);
  const Path copy = folder / library.filename();
  // The manifest comes last, since a build counts from the moment that it is there.
  StagedFiles staged;
  copy_into_place(library, staged.add(copy));
  write_file(staged.add(folder / inputs_file), text);
  write_file(staged.add(copy.string() + manifest_ending),
             manifest_text(describe_library(ElfFile(library), op.recipe, op.toolchain),
                           make_shipment(op, /*with_sources=*/false, context)));
  staged.commit();
}

BundledBuilds find_in_bundle(const Path& bundle, const Recipe& recipe, const Strings& flags,
                             const Environment& environment) {
  if (!is_folder(bundle)) return {{}, "there is no such folder"};
  const Outline outline(recipe, flags);
  const Path folder =
      bundle / (is_folder(bundle / outline.name) ? outline.name : outline.name_before_0_2);
  if (manifests_in(folder).empty()) {
    const Strings names = list_folder(bundle);
    const bool known = std::ranges::any_of(names, [&](const std::string& name) {
      return name.substr(0, name.rfind('-')) == recipe.name;
    });
    return {{},
            known ? "it was recorded with other options or other names of sources"
                  : "it was never recorded"};
  }
  BundledBuilds builds;
  FileHashes hashes;
  Strings differences;
  for (auto& variant : find_variants(recipe.name, folder)) {
    const Path file = variant.manifest_file.parent_path() / inputs_file;
    std::string difference;
    try {
      difference = first_difference(recorded_inputs(variant.manifest_file), outline,
                                    folders_of_environment(environment), hashes);
    } catch (const Json::exception& error) {
      throw Error(Failure::input, file.string() + " is damaged: " + error.what(),
                  "record the bundle again");
    }
    if (difference.empty())
      builds.current.push_back(std::move(variant));
    else
      add_once(differences, difference);
  }
  builds.reason = join(differences, ", or ") + " since it was recorded";
  return builds;
}

BundleListing list_bundle(const Path& bundle) {
  BundleListing listing;
  for (const auto& op : list_folder(bundle)) {
    for (const auto& file : manifests_in(bundle / op)) listing[file] = size_and_time(file);
  }
  return listing;
}

std::set<Path> outdated_builds(const BundleListing& before, const BundleListing& after) {
  const auto op_of = [](const Path& manifest) { return manifest.parent_path().parent_path(); };
  std::map<Path, Paths> fresh;
  for (const auto& [manifest, stamp] : after) {
    if (!before.contains(manifest) || before.at(manifest) != stamp)
      fresh[op_of(manifest)].push_back(manifest);
  }
  std::set<Path> outdated;
  for (const auto& build : after) {
    const Paths& others = fresh[op_of(build.first)];
    const auto agrees = [&](const Path& other) { return have_same_sources(build.first, other); };
    if (!others.empty() && std::ranges::none_of(others, agrees)) outdated.insert(build.first);
  }
  return outdated;
}

}  // namespace cudaop::core
