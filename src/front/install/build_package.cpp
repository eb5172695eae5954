#include "front/install/build_package.hpp"

#include "base/files.hpp"
#include "discover/fetched.hpp"
#include "front/install/failure.hpp"
#include "front/install/package_toolchain.hpp"
#include "front/install/progress.hpp"
#include "front/install/wheel_facts.hpp"
#include "front/mends.hpp"
#include "select/architectures.hpp"
#include "select/components.hpp"
#include "toolchain/fetch.hpp"
#include "toolchain/python_commands.hpp"

namespace cudaop::core {
namespace {

bool any_ends_with(const Paths& files, const Strings& suffixes) {
  return std::ranges::any_of(
      files, [&](const Path& file) { return has(suffixes, file.extension().string()); });
}

bool has_loose_kernels(const Paths& files) {
  return any_ends_with(files, {".cubin", ".ptx", ".fatbin"});
}

class PackageBuild {
 public:
  PackageBuild(const PackageOrder& order, const PackageFiles& files,
               const ToolchainOptions& options, const Context& context)
      : order_(order),
        context_(context),
        files_(files),
        glibc_(options.glibc),
        tools_(toolchain_for_package(files_, options, context)) {}

  BuiltPackage run() {
    say(tools_.build.notes);
    const Toolchain& toolchain = tools_.build.selection.toolchain;
    context_.log.note("building " + order_.label +
                      (tools_.build.view ? " for " + describe(toolchain.cuda->targets) + " with " +
                                               describe_in_one_line(toolchain)
                                         : ""));
    while (apply_mend(Mend::When::build_starts, files_.build_files)) {
    }
    std::size_t compiled_earlier = 0;
    for (;;) {
      const Json built = try_once();
      Journal journal = read_journal(journal_);
      // What an earlier try has compiled is now a hit.
      journal.hits -= std::min(journal.hits, compiled_earlier);
      journal.compiled += compiled_earlier;
      compiled_earlier = journal.compiled;
      const std::string output = read_file(log_).value_or("");
      if (context_.log.level == Log::Level::verbose) Log::relay(output);
      say(journal.notes);
      const auto files = built.at("files").get<Paths>();
      std::vector<Extension> extensions = read_extensions(files);
      // The linker drops torch's libraries from one that calls none of them.
      for (auto& one : extensions) one.uses_torch |= files_.mentions({"cpp_extension"});
      // A setup.py may go on after its extension has failed.
      const bool failed =
          files.empty() || lost_a_cuda_source(journal) || lacks_kernels(extensions, files);
      if (!failed) {
        if (tools_.build.view) context_.log.note(journal.counts());
        BuiltPackage package = checked(built.at("wheel"), built.at("tree"), extensions);
        if (order_.for_other_machines) describe_for_others(package, extensions, files);
        return package;
      }
      if (!download_what_is_missing(output) && !apply_mend(Mend::When::build_fails, output))
        fail(journal, output, /*gave_wheel=*/!files.empty());
    }
  }

 private:
  void say(const Strings& notes) {
    for (const auto& note : notes) {
      if (!has(said_, note)) context_.log.note(note);
      add_once(said_, note);
    }
  }

  Circumstances circumstances() const {
    Circumstances here{.toolchain = tools_.build.selection.toolchain,
                       .build_files = files_.build_files};
    const Python& python = *tools_.machine.python;
    const auto headers = fetched_python_headers(python, context_);
    if (headers && (python.include_dir.empty() || python.include_dir == *headers))
      here.fetched_python_headers = *headers;
    const std::vector<Arch> visible = gpus_to_serve(Request(), tools_.machine.driver);
    for (const Arch gpu : tools_.gpus() == visible ? std::vector<Arch>() : tools_.gpus())
      here.absent_gpus += dotted(gpu) + " ";
    return here;
  }

  /// The first that the text calls for, and that is new. Returns whether there was one.
  bool apply_mend(Mend::When when, const std::string& text) {
    for (const auto& mend : mends(when, circumstances())) {
      if (!mend.is_called_for(text) || has(said_, "mended: " + mend.says) ||
          !mend.set_variables(inside_.environment))
        continue;
      append(requirements_, mend.requirements);
      say({"mended: " + mend.says});
      return true;
    }
    return false;
  }

  bool download_what_is_missing(const std::string& output) {
    if (!tools_.build.view) return false;
    const auto missing = missing_component(output, tools_.build.selection.toolchain.cuda->toolkit);
    const auto name = missing ? download_in(missing->fix) : std::nullopt;
    if (!name) return false;
    context_.log.note("the toolkit lacks " + missing->file);
    if (!fetch({*name}, tools_.machine.python->executable, context_)) return false;
    tools_.build = environment_for_clean_build(tools_.request, context_);
    return true;
  }

  Json try_once() {
    Context inside = inside_;
    auto& variables = inside.environment.variables;
    for (const auto& [name, value] : tools_.build.variables) variables[name] = value;
    variables[journal_variable] = journal_.string();
    if (order_.for_other_machines) variables[for_others_variable] = "1";
    write_file(journal_, "");
    write_file(log_, "");
    BuildProgress progress(journal_, log_, [this](const Strings& notes) { say(notes); });
    return run_python_command(tools_.machine.python->executable, "build-wheel",
                              {{"source", order_.source},
                               {"work", order_.work},
                               {"editable", order_.editable},
                               {"settings", order_.settings},
                               {"requirements", requirements_},
                               {"log", log_}},
                              inside, [&] { progress.update(); });
  }

  /// Those outside the package are trials of what nvcc can do.
  bool lost_a_cuda_source(const Journal& journal) const {
    return std::ranges::any_of(journal.failed_sources, [&](const Path& source) {
      return source.extension() == ".cu" && lies_in_any(source, {order_.source}) && is_file(source);
    });
  }

  bool lacks_kernels(const std::vector<Extension>& extensions, const Paths& files) const {
    const bool compiles_when_used =
        !files_.mentions({"CUDAExtension"}) &&
        (any_ends_with(files, {".cu"}) || (order_.editable && extensions.empty()));
    const auto has_code = [](const Extension& one) { return !one.device_code.empty(); };
    return tools_.build.view && files_.has_kernels() && !compiles_when_used &&
           !has_loose_kernels(files) && std::ranges::none_of(extensions, has_code);
  }

  [[noreturn]] void fail(const Journal& journal, const std::string& output, bool gave_wheel) const {
    const Path kept = context_.temporary_folder / ("cudaop-install-" + random_name() + ".log");
    keep_private({kept});
    write_file(kept, output);
    if (gave_wheel && !lost_a_cuda_source(journal)) {
      throw build_failure(
          order_.label, "it came out with no kernels",
          "its build left out the CUDA sources\nfix: " +
              std::string(tools_.gpus().empty() ? "name your GPUs with --arch, or " : "") +
              "set the package's own switch for CUDA; if you want it without kernels, use pip",
          kept);
    }
    const std::string error =
        replace_all(first_error_in(output), order_.source.string(), order_.shown_source);
    throw build_failure(order_.label, error, journal.cause, kept);
  }

  BuiltPackage checked(const Path& wheel, const Path& tree,
                       const std::vector<Extension>& extensions) const {
    Surroundings here = surroundings_on(tools_.machine, Search(context_));
    here.gpus = tools_.gpus();
    Paths build_folders;
    if (const auto& view = tools_.build.view) build_folders.push_back(view->folder / "lib64");
    if (const auto compiler = fetched(compiler_folder, context_))
      build_folders.push_back(*compiler / "lib");
    const Paths passing = {context_.cache_folder, real_path(context_.cache_folder), order_.work};
    const std::string own_folder = split(name_of(wheel), "-").at(0) + ".libs";
    const Vendoring vendoring =
        plan_vendoring(extensions,
                       {.build_folders = build_folders,
                        .passing = passing,
                        .own_folder = (order_.editable ? order_.source : tree) / own_folder,
                        .for_other_machines = order_.for_other_machines},
                       here);

    append(here.system_folders, build_folders);
    const auto misfit = misfit_of(extensions, PackageState::built, here);
    if (!misfit) return {wheel, tree, vendoring};
    throw Error(
        Failure::incompatible, order_.label + " was built, but not installed: " + misfit->reason,
        misfit->gpu
            ? "the package names its own GPUs; add this one with: export NVCC_APPEND_FLAGS=" +
                  gencode_options({Target{*misfit->gpu}}).at(0)
            : "see which torch the package is for, and whether its sources are whole");
  }

  void describe_for_others(BuiltPackage& package, std::vector<Extension> extensions,
                           const Paths& files) const {
    for (const auto& [copy, original] : package.vendoring.copies)
      extensions.push_back({.file = original, .device_code = {}});
    package.facts =
        facts_of_wheel({.extensions = extensions,
                        .toolchain = &tools_.build.selection.toolchain,
                        .uses_cuda = files_.has_kernels(),
                        .has_loose_kernels = has_loose_kernels(files),
                        .glibc = glibc_.empty() ? tools_.machine.glibc : version_in(glibc_),
                        .system_libraries = package.vendoring.from_system},
                       surroundings_on(tools_.machine, Search(context_)));
    const auto& view = tools_.build.view;
    if (!view && contains(read_file(log_).value_or(""), "-march=native")) {
      throw Error(
          Failure::input, order_.label + " was built for this processor alone",
          "have the package leave out -march=native, since the wheel is for other machines");
    }
    if (view && tools_.machine.driver.path.empty())
      package.driver_stub = view->folder / "lib64/stubs/libcuda.so";
  }

  const PackageOrder& order_;
  const Context& context_;
  const PackageFiles& files_;
  /// As --glibc has it.
  std::string glibc_;
  PackageToolchain tools_;
  const Path journal_ = order_.work / "journal";
  const Path log_ = order_.work / "log";
  /// With the variables of the mends so far.
  Context inside_ = context_;
  Strings requirements_;
  Strings said_;
};

}  // namespace

BuiltPackage build_package(const PackageOrder& order, const ToolchainOptions& options,
                           const Context& context) {
  const PackageFiles files = read_package_files(order.source);
  if (order.editable && files.mentions({"mesonpy"})) {
    throw Error(Failure::input,
                "an editable install of meson-python builds at every import, so it needs its tools "
                "in your environment",
                "install them, run `eval \"$(cudaop env)\"`, and then: pip install "
                "--no-build-isolation -e " +
                    shell_quote(order.source.string()));
  }
  return PackageBuild(order, files, options, context).run();
}

}  // namespace cudaop::core
