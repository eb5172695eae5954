#include "package/manifest.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "inspect/fatbin.hpp"
#include "model/recipe_json.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

/// JSON holds only UTF-8, so in any other file each byte is taken for the character of its number.
Json source_json(const std::string& text) {
  Json json = text;
  const auto dump = [&](Json::error_handler_t handler) {
    return json.dump(-1, ' ', /*ensure_ascii=*/false, handler);
  };
  if (dump(Json::error_handler_t::ignore) == dump(Json::error_handler_t::replace)) return json;
  std::u32string characters;
  for (const char byte : text) characters.push_back(static_cast<unsigned char>(byte));
  return {{"latin1", boost::locale::conv::utf_to_utf<char>(characters)}};
}

std::string source_text(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    const auto bytes = json.get<std::vector<unsigned char>>();
    return {bytes.begin(), bytes.end()};
  }
  const auto characters =
      boost::locale::conv::utf_to_utf<char32_t>(json.at("latin1").get<std::string>());
  return {characters.begin(), characters.end()};
}

std::string hash_of_sources(const Json& json) {
  return json.at("sources").empty()
             ? ""
             : hash_list({to_text(json.at("recipe")), to_text(json.at("sources"))});
}

/// Takes out of a manifest what `base` has too, unless that is the smaller part of its sources.
void leave_to(const Json& base, Json& json) {
  Json own = Json::object();
  for (const auto& [name, text] : json["sources"].items()) {
    if (base.at("sources").value(name, Json()) != text) own[name] = text;
  }
  for (const auto& theirs : base.at("sources").items()) {
    if (!json["sources"].contains(theirs.key())) own[theirs.key()] = nullptr;
  }
  if (2 * to_text(own).size() > to_text(json["sources"]).size()) return;
  json["sources"] = own;
  json["shares"] = hash_of_sources(base);
  for (const auto& [key, value] : base.at("recipe").items()) {
    if (value.is_array() && json["recipe"].value(key, Json()) == value) json["recipe"].erase(key);
  }
}

Json read_whole(const Path& file) { return read_document(file, "manifest", manifest_format); }

/// Puts back what `leave_to` took out.
void restore_shared(Json& json, const Path& file) {
  for (const auto& other : manifests_in(real_path(file.parent_path()).parent_path())) {
    try {
      const Manifest holder = read_manifest(other);
      if (holder.sources_hash != json.at("shares") || !holder.shares.empty()) continue;
    } catch (const Error&) {
      continue;
    }
    Json base = read_whole(other);
    for (const auto& [key, value] : base.at("recipe").items()) {
      if (value.is_array()) json["recipe"].emplace(key, value);
    }
    base.at("sources").merge_patch(json.at("sources"));
    json["sources"] = std::move(base["sources"]);
    return;
  }
  throw Error(Failure::input,
              "the sources of " + file.string() + " lie with another variant, which is gone",
              "install the whole package, or package this variant again");
}

template <typename Read>
auto unless_damaged(const Path& file, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw Error(Failure::input, "the manifest " + file.string() + " is damaged: " + error.what(),
                "install the package again");
  }
}

Manifest manifest_from_json(const Json& json, const Path& file) {
  Manifest manifest;
  manifest.recipe = recipe_from_json(json.at("recipe"), file);
  if (json.at("format") == 1) {
    manifest.uses_cuda = uses_cuda(manifest.recipe);
    manifest.sources_hash = hash_of_sources(json);
  } else {
    json.at("uses_cuda").get_to(manifest.uses_cuda);
    json.at("sources_hash").get_to(manifest.sources_hash);
    json.at("shares").get_to(manifest.shares);
    json.at("in_variant_folder").get_to(manifest.in_variant_folder);
  }
  json.at("library").get_to(manifest.library);
  json.at("content_hash").get_to(manifest.content_hash);
  const Json& toolchain = json.at("toolchain");
  toolchain.at("cpu").get_to(manifest.cpu);
  toolchain.at("host_compiler").get_to(manifest.host_compiler);
  manifest.cuda = toolchain.at("cuda").get<std::optional<Version>>().value_or(Version{});
  manifest.shared_cudart = toolchain.at("cudart") == "shared";
  manifest.targets = parse_arch_list(join(json.at("architectures").get<Strings>(), ";")).targets;
  if (const Json& stored = json.at("framework"); !stored.is_null()) {
    Framework& framework = manifest.framework.emplace();
    framework.kind = manifest.recipe.framework;
    stored.at("version").get_to(framework.version);
    framework.cuda = stored.at("cuda").get<std::optional<Version>>().value_or(Version{});
    stored.at("cxx11_abi").get_to(framework.cxx11_abi);
    framework.identity = stored.value("build", "");
  }
  json.at("python_suffix").get_to(manifest.python_suffix);
  json.at("needed").get_to(manifest.needed);
  json.at("torch_namespaces").at("defined").get_to(manifest.torch_namespaces.defined);
  json.at("torch_namespaces").at("owned").get_to(manifest.torch_namespaces.owned);
  return manifest;
}

}  // namespace

Manifest describe_library(const ElfFile& library, const Recipe& recipe,
                          const Toolchain& toolchain) {
  Manifest manifest;
  manifest.library = name_of(library.path());
  manifest.content_hash = content_hash(library);
  manifest.cpu = toolchain.host.cpu;
  manifest.host_compiler =
      (toolchain.host.family == CompilerFamily::gcc ? "g++" : name_of(toolchain.host.path)) + " " +
      to_string(toolchain.host.version);
  manifest.cuda = toolchain.cuda ? toolchain.cuda->toolkit.version : Version{};
  manifest.shared_cudart = toolchain.cuda && toolchain.cuda->shared_cudart;
  manifest.targets = all_targets(read_fatbins(library));
  manifest.framework = toolchain.framework;
  manifest.python_suffix = module_suffix(recipe, toolchain);
  for (const auto& name : library.dynamic_info().needed) manifest.needed.push_back(name_of(name));
  manifest.torch_namespaces = torch_namespaces(library);
  return manifest;
}

std::string manifest_text(const Manifest& manifest, const Shipment& shipment, const Path& base) {
  Json json = {{"format", manifest_format},
               {"recipe", recipe_to_json(shipment.recipe)},
               {"sources", Json::object()},
               {"shares", ""},
               {"uses_cuda", uses_cuda(shipment.recipe)},
               {"in_variant_folder", manifest.in_variant_folder},
               {"library", manifest.library},
               {"content_hash", manifest.content_hash},
               {"toolchain",
                {{"cpu", manifest.cpu},
                 {"host_compiler", manifest.host_compiler},
                 {"cuda", release_or_null(manifest.cuda)},
                 {"cudart", !manifest.cuda.known()   ? Json()
                            : manifest.shared_cudart ? Json("shared")
                                                     : Json("static")}}},
               {"architectures", cmake_names(manifest.targets)},
               {"framework", nullptr},
               {"python_suffix", manifest.python_suffix},
               {"needed", manifest.needed},
               {"torch_namespaces",
                {{"defined", manifest.torch_namespaces.defined},
                 {"owned", manifest.torch_namespaces.owned}}}};
  for (const auto& [name, text] : shipment.sources) json["sources"][name] = source_json(text);
  if (const auto& framework = manifest.framework) {
    json["framework"] = {{"name", to_string(framework->kind)},
                         {"version", framework->version},
                         {"cuda", release_or_null(framework->cuda)},
                         {"build", framework->identity},
                         {"cxx11_abi", framework->cxx11_abi}};
  }
  json["sources_hash"] = hash_of_sources(json);
  if (!base.empty()) unless_damaged(base, [&] { leave_to(read_whole(base), json); });
  // The sources come last, so that a reader can stop before them.
  const Json sources = std::move(json["sources"]);
  json.erase("sources");
  nlohmann::ordered_json ordered = json;
  ordered["sources"] = sources;
  std::string text =
      ordered.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
  if (text.size() > largest_document) {
    throw Error(Failure::input,
                "the sources of " + shipment.recipe.name + " are larger than a manifest may be",
                "package the op without its sources");
  }
  return text;
}

Manifest read_manifest(const Path& file) {
  // In format 1, and once a program has sorted the keys, some follow the sources.
  const Json json = read_document_up_to(file, "manifest", manifest_format, "uses_cuda", "sources");
  return unless_damaged(file, [&] { return manifest_from_json(json, file); });
}

Shipment read_shipment(const Path& file) {
  return unless_damaged(file, [&] {
    Json json = read_whole(file);
    if (!json.value("shares", "").empty()) restore_shared(json, file);
    Shipment shipment{recipe_from_json(json.at("recipe"), file), {}};
    for (const auto& [name, source] : json.at("sources").items())
      shipment.sources[name] = source_text(source);
    return shipment;
  });
}

Paths manifests_in(const Path& folder) {
  Paths files;
  Paths below;
  for (const auto& entry : list_folder(folder)) {
    if (ends_with(entry, manifest_ending)) files.push_back(folder / entry);
    for (const auto& file : list_folder(folder / entry)) {
      if (ends_with(file, manifest_ending)) below.push_back(folder / entry / file);
    }
  }
  append(files, below);
  return files;
}

std::string variant_name(const Manifest& manifest) {
  Toolchain toolchain;
  toolchain.host.cpu = manifest.cpu;
  if (manifest.cuda.known()) toolchain.cuda.emplace().toolkit.version = manifest.cuda;
  if (manifest.recipe.stable_abi) return "stable-" + variant_name(toolchain);
  toolchain.framework = manifest.framework;
  return variant_name(toolchain);
}

std::string content_hash(const ElfFile& library) {
  constexpr std::uint64_t piece = 1 << 20;
  Strings hashes;
  std::string buffer;
  for (const char* name : {".text", ".rodata", ".nv_fatbin", "__nv_relfatbin"}) {
    const ElfFile::Section* section = library.section_named(name);
    for (std::uint64_t at = 0; section != nullptr && at < section->size; at += piece) {
      buffer.resize(std::min(piece, section->size - at));
      library.read(section->offset + at, buffer.data(), buffer.size());
      hashes.push_back(hash_text(buffer));
    }
  }
  return hash_list(hashes);
}

}  // namespace cudaop::core
