#include "toolchain/python_commands.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/fetched.hpp"

namespace cudaop::core {

Json run_python_command(const Path& python, const std::string& name, Json order,
                        const Context& context, const std::function<void()>& while_running) {
  // In a wheel, the tool lies within the package.
  const Path package = is_file(own_prefix() / "__init__.py")
                           ? own_prefix()
                           : own_prefix() / "share/cudaop/python/cudaop";
  const TemporaryFolder scratch(context.temporary_folder);
  const Path file = scratch.path() / "order.json";
  const Path error = scratch.path() / "error";
  const Path answer = scratch.path() / "answer.json";
  order.update({{"tool", own_executable()},
                {"downloads", folder_of_downloads(context)},
                {"answer", answer},
                {"error", error}});
  write_file(file, to_text(order));

  Process process = context.process(
      {python.string(), (package / "_commands/__main__.py").string(), name, file.string()});
  process.in_our_place = process.with_our_streams = true;
  if (context.log.level == Log::Level::verbose)
    process.environment.variables["CUDAOP_VERBOSE"] = "1";
  if (while_running) process.while_running = [&](int /*id*/) { while_running(); };
  const Outcome outcome = run(process);
  if (const auto text = read_file(answer); text && outcome.ok()) return Json::parse(*text);
  if (const auto text = read_file(error))
    throw error_from_text(static_cast<Failure>(outcome.code), *text);
  if (outcome.end == Outcome::End::signalled) throw Interrupted(outcome.code);
  throw Error(Failure::toolchain, python.string() + " " + outcome.ending(),
              "name a Python of version 3.8 or later with --python");
}

}  // namespace cudaop::core
