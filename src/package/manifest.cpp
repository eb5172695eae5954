#include "package/manifest.hpp"

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "model/recipe_json.hpp"

namespace cudaop::core {
namespace {

Json release_or_null(const Version& version) {
  return version.known() ? Json(major_minor(version)) : Json();
}

/// JSON holds only UTF-8, so any other file is stored as a list of its bytes.
Json source_json(const std::string& text) {
  Json json = text;
  const auto dump = [&](Json::error_handler_t handler) {
    return json.dump(-1, ' ', false, handler);
  };
  if (dump(Json::error_handler_t::ignore) == dump(Json::error_handler_t::replace)) return json;
  return std::vector<unsigned char>(text.begin(), text.end());
}

std::string source_text(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

Manifest manifest_from_json(const Json& json, const Path& file) {
  Manifest manifest;
  manifest.recipe = recipe_from_json(json.at("recipe"), file);
  for (const auto& [name, source] : json.at("sources").items())
    manifest.sources[name] = source_text(source);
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
  }
  json.at("python_suffix").get_to(manifest.python_suffix);
  json.at("needed").get_to(manifest.needed);
  json.at("torch_namespaces").at("defined").get_to(manifest.torch_namespaces.defined);
  json.at("torch_namespaces").at("owned").get_to(manifest.torch_namespaces.owned);
  return manifest;
}

}  // namespace

std::string manifest_text(const Manifest& manifest) {
  Json json = {{"format", manifest_format},
               {"recipe", recipe_to_json(manifest.recipe)},
               {"sources", Json::object()},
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
  for (const auto& [name, text] : manifest.sources) json["sources"][name] = source_json(text);
  if (const auto& framework = manifest.framework) {
    json["framework"] = {{"name", to_string(framework->kind)},
                         {"version", framework->version},
                         {"cuda", release_or_null(framework->cuda)},
                         {"cxx11_abi", framework->cxx11_abi}};
  }
  return to_text(json);
}

Manifest read_manifest(const Path& file) {
  try {
    return manifest_from_json(read_document(file, "manifest", manifest_format), file);
  } catch (const Json::exception& error) {
    throw Error(Failure::input, "the manifest " + file.string() + " is damaged: " + error.what(),
                "install the package again");
  }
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
