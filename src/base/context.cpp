#include "base/context.hpp"

#include <unistd.h>

#include <boost/filesystem/operations.hpp>

#include "base/files.hpp"

namespace cudaop::core {
namespace {

Path choose_temporary_folder(const Environment& environment) {
  const Path chosen = absolute_path(environment.get("TMPDIR").value_or("/tmp"));
  return is_plain_path(chosen) && ::access(chosen.c_str(), W_OK | X_OK) == 0 ? chosen : "/tmp";
}

Path choose_cache_folder(const Environment& environment, const Path& temporary) {
  const auto home = environment.get("HOME");
  if (const auto chosen = environment.get("CUDAOP_CACHE_DIR")) {
    // Service files and quoted assignments leave "~" unexpanded.
    return absolute_path(home && starts_with(*chosen, "~/") ? *home + chosen->substr(1) : *chosen);
  }
  const Path caches = environment.get("XDG_CACHE_HOME").value_or("");
  if (caches.is_absolute()) return absolute_path(caches / "cudaop");
  if (home && (::access(home->c_str(), W_OK) == 0 || is_folder(Path(*home) / ".cache/cudaop"))) {
    return absolute_path(Path(*home) / ".cache/cudaop");
  }
  return temporary / ("cudaop-cache-" + std::to_string(::geteuid()));
}

/// Empty if the folder has been removed.
Path find_working_folder(const Environment& environment) {
  boost::system::error_code ignored;
  const Path real = boost::filesystem::current_path(ignored);
  const Path reached = environment.get("PWD").value_or("");
  return reached.is_absolute() && real_path(reached) == real ? reached : real;
}

}  // namespace

std::optional<std::int64_t> Context::positive(const std::string& name) const {
  const auto text = environment.get(name);
  if (!text) return std::nullopt;
  const auto number = parse_integer(*text);
  if (number && *number > 0 && *number <= INT32_MAX) return number;
  log.warning(name + "=" + quote(*text) + " is ignored: it is not a positive whole number");
  return std::nullopt;
}

Context make_context(const char* const* variables) {
  Context context;
  for (; *variables != nullptr; ++variables) {
    const std::string_view text = *variables;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      context.environment.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  context.working_folder = find_working_folder(context.environment);
  context.temporary_folder = choose_temporary_folder(context.environment);
  context.cache_folder = choose_cache_folder(context.environment, context.temporary_folder);
  if (!context.environment.flag("CUDAOP_CACHE_SHARED"))
    keep_private({context.cache_folder / "v1", context.cache_folder / "downloads"});
  if (context.environment.flag("CUDAOP_VERBOSE")) context.log.level = Log::Level::verbose;
  return context;
}

}  // namespace cudaop::core
