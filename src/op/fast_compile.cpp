#include "op/fast_compile.hpp"

#include "base/error.hpp"
#include "command/render.hpp"
#include "run/claim.hpp"

namespace cudaop::core {

std::string fast_compile_level(const Environment& environment) {
  std::string level = lower_case(environment.get("CUDAOP_FAST_COMPILE").value_or("0"));
  if (!is_true(level)) return {};
  if (has(Strings{"1", "on", "yes", "true"}, level)) return "split";
  if (has(Strings{"split", "min", "mid", "max"}, level)) return level;
  throw Error(Failure::input, "CUDAOP_FAST_COMPILE cannot be " + quote(level),
              "use one of: 0, 1, split, min, mid, max");
}

void warn_of_fast_compile(const Context& context) {
  if (!fast_compile_level(context.environment).empty())
    context.log.warning("CUDAOP_FAST_COMPILE is set, so the kernels may be slower");
}

Edit<Compile> fast_compile(const Version& nvcc, const Context& context) {
  const std::string level = fast_compile_level(context.environment);
  const std::size_t threads = level.empty() ? 0 : std::min<std::size_t>(job_limit(context), 16);
  const auto change = [=](Compile& compile) {
    const auto is_given = [&](const char* name) {
      return has_option(compile.options, Tool::nvcc, name);
    };
    if (level.empty() || compile.tool != Tool::nvcc || is_given("-G") ||
        asks_for_device_lto(compile.options))
      return;
    Options added;
    if (level != "split" && nvcc >= Version{12, 9} && !is_given("-Ofc"))
      added.push_back(option(Tool::nvcc, "-Ofc", level));
    if (nvcc >= Version{12, 1} && !is_given("--split-compile"))
      added.push_back(option(Tool::nvcc, "--split-compile", std::to_string(threads)));
    append(compile.options, added);
    if (!compile.spelling) return;
    append(compile.spelling->command, render(Tool::nvcc, added));
    append(compile.spelling->arguments, render(Tool::nvcc, added));
  };
  return {"compile fast", "CUDAOP_FAST_COMPILE is set", change};
}

}  // namespace cudaop::core
