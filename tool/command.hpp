#pragma once

#include <functional>
#include <memory>

#include "base/context.hpp"

namespace CLI {
class App;
}

namespace cudaop::core {

/// Declares one subcommand. It keeps CLI11, which is slow to compile, in one file.
class Command {
 public:
  Command(CLI::App& app, Context& context) : app_(&app), context_(&context) {}

  /// A command without a summary is for build systems, and is left out of the help.
  Command add(const std::string& name, const std::string& summary);

  using Receiver = std::function<void(const std::string&)>;
  /// An option that calls `receive` with each value that it is given. No help hides it.
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              const Receiver& receive);
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              std::string& value);
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Strings& values);
  void choice(const std::string& names, const Strings& allowed, const std::string& help,
              std::string& value);
  void flag(const std::string& names, const std::string& help, bool& value);
  void argument(const std::string& placeholder, const std::string& help, std::string& value);
  void arguments(const std::string& placeholder, const std::string& help, Strings& values);

  /// Runs `action` on `state`, which the options above refer to, if this command is chosen.
  template <typename State>
  void on_run(const std::shared_ptr<State>& state, void (*action)(State&, const Context&)) {
    set_action([state, action, context = context_] { action(*state, *context); });
  }

 private:
  void set_action(const std::function<void()>& action);

  CLI::App* app_;
  Context* context_;
};

// Options that several commands have. They write to the second argument, which must stay where it
// is.
struct ToolchainOptions;
struct KernelDevice;
/// Those that choose the toolchain; the second adds those that describe an op.
void add_compiler_options(Command& command, ToolchainOptions& options);
void add_toolchain_options(Command& command, ToolchainOptions& options);
void add_device_options(Command& command, KernelDevice& device);

void add_install(Command tool);
void add_wheel(Command tool);
void add_install_steps(Command tool);
void add_fetch(Command tool);
void add_run(Command tool);
void add_probe(Command tool);
void add_doctor(Command tool);
void add_build(Command tool);
void add_inspect(Command tool);
void add_devices(Command tool);
void add_kernel(Command tool);
void add_packaged(Command tool);
void add_bundle(Command tool);
void add_matrix(Command tool);
void add_init(Command tool);
void add_seal(Command tool);
void add_cache(Command tool);
void add_completion(Command tool);
void add_check(Command tool);
void add_options(Command tool);
void add_trim(Command tool);
void add_cmake_steps(Command tool);

/// `cudaop compile`, whose `words` are the compiler's and so must not meet CLI11. Ends the process
/// as the compiler ended, unless it prints its help.
void compile(Strings words, Context& context);
extern const char* const compile_summary;

/// Prints what a program printed, and ends this process as that one ended.
[[noreturn]] void end_with(const Outcome& outcome);

/// Writes a result to standard output.
void print(const std::string& text);

}  // namespace cudaop::core
