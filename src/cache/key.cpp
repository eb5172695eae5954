#include "cache/key.hpp"

#include <cstring>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

namespace cudaop::core {
namespace {

Path note_file(const Cache& cache, const std::string& label) {
  return cache.root() / "notes" / hash_text(label);
}

Strings parts_of(const Key& key) {
  return {key.inputs, key.toolchain, key.options, key.environment};
}

}  // namespace

std::string Key::hash() const { return hash_list(parts_of(*this)); }

Key key_of(const Step& step, const std::string& output_name) {
  Strings inputs;
  for (const auto& input : step.inputs) {
    const auto hash = is_file(input) ? hash_file(input) : std::nullopt;
    if (!hash) {
      throw Error(Failure::input,
                  "cannot read " + input.string() + ": " +
                      (file_status(input.c_str()) && !is_file(input) ? "it is not a file"
                                                                     : std::strerror(errno)),
                  "check the path and its permissions");
    }
    append(inputs, {*hash, !step.compiles()            ? ""
                           : step.movable_dirs.empty() ? input.string()
                                                       : name_of(input)});
  }
  Strings options = portable_command(step);
  append(options, {output_name, hash_list(step.trailing)});
  // Debug information names the working folder.
  if (step.compiles() && step.movable_dirs.empty()) options.push_back(absolute_path(".").string());
  Strings environment;
  for (const char* name :
       {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH",
        "SOURCE_DATE_EPOCH", "INCLUDES", "SYSTEM_INCLUDES", "CUDAFE_FLAGS", "PTXAS_FLAGS"}) {
    environment.push_back(Environment::current().get(name).value_or(""));
  }
  for (const char* name : {"LIBRARY_PATH", "LD_RUN_PATH"}) {
    if (!step.compiles()) environment.push_back(Environment::current().get(name).value_or(""));
  }
  return {hash_list(inputs), hash_list(step.identity), hash_list(options), hash_list(environment)};
}

void note_key(const Cache& cache, const std::string& label, const Key& key) {
  replace_file(note_file(cache, label), join(parts_of(key), "\n"));
}

std::string explain_new_key(const Cache& cache, const Step& step, const std::string& label,
                            const Key& key) {
  const Strings noted = split(read_file(note_file(cache, label)).value_or(""), "\n");
  const Strings now = parts_of(key);
  if (noted.size() != now.size()) return "it was not built before";
  const Strings names = {step.compiles() ? "the source" : "the objects",
                         "the toolchain or framework", "the options or targets",
                         "the compilers' environment"};
  Strings changed;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (noted[i] != now[i]) changed.push_back(names[i]);
  }
  return changed.empty() ? "its entry was removed" : join(changed, " and ") + " changed";
}

}  // namespace cudaop::core
