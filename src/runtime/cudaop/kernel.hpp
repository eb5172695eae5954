#pragma once

#include <sys/mman.h>

#include <cudaop/detail/loading/argument_types.hpp>
#include <cudaop/detail/loading/tool.hpp>
#include <cudaop/detail/ops/launcher.hpp>
#include <cudaop/softlink.hpp>
#include <fstream>
#include <iterator>
#include <memory>

// Kernels compiled by NVRTC, with no nvcc and no CUDA header. See docs/reference/kernels.md.

namespace cudaop {

struct KernelOptions {
  std::vector<std::string> include_directories = {};
  std::vector<std::string> definitions = {};
  /// NVRTC's own, such as "--use_fast_math".
  std::vector<std::string> options = {};
  /// Further options of `cudaop kernel`, such as "--arch=9.0a".
  std::vector<std::string> tool_options = {};
};

struct Extent {
  Extent(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  unsigned x, y, z;
};

struct Launch {
  Extent grid;
  Extent block;
  /// A cudaStream_t of the current device.
  void* stream = nullptr;
  /// Dynamic shared memory, in bytes.
  unsigned shared_memory = 0;
  /// In blocks. Zero leaves it to the kernel's own attribute.
  Extent cluster = 0;
  bool cooperative = false;
  /// Programmatic dependent launch.
  bool dependent = false;
};

/// Safe to launch from several threads, on any device.
class Kernel {
 public:
  /// `name` is a function's name, or an instance of a template such as "fill<float>".
  Kernel(std::string code, std::string name, KernelOptions options = {})
      : code_(std::move(code)), name_(std::move(name)), options_(std::move(options)) {
    detail::Fields first = compile("");
    images_[first["device"]] = first;
  }

  /// Each argument must have the type of its parameter: 1.0F for a float, 1L for a long.
  template <typename... Arguments>
  void operator()(const Launch& launch, Arguments... arguments) const {
    const Loaded& kernel = loaded();
    const std::vector<std::size_t> sizes = {
        sizeof(Arguments)...};  // NOLINT(bugprone-sizeof-expression)
    if (sizes.size() != kernel.types.size()) {
      throw Error(Error::Kind::input,
                  name_ + " takes " + std::to_string(kernel.types.size()) + " arguments, not " +
                      std::to_string(sizes.size()),
                  "pass one for each parameter");
    }
    for (std::size_t i = 0; i < kernel.sizes.size(); ++i) {
      if (sizes[i] == kernel.sizes[i]) continue;
      throw Error(Error::Kind::input,
                  "argument " + std::to_string(i + 1) + " of " + name_ + " has " +
                      std::to_string(sizes[i]) + " bytes, but the parameter has " +
                      std::to_string(kernel.sizes[i]),
                  "pass a " + kernel.types[i]);
    }
    const std::array<detail::NumberType, sizeof...(Arguments)> numbers = {
        detail::number_type_of<Arguments>()...};
    for (std::size_t i = 0; i < kernel.numbers.size(); ++i) {
      if (!detail::would_be_misread(numbers.at(i), kernel.numbers[i])) continue;
      throw Error(Error::Kind::input,
                  "argument " + std::to_string(i + 1) + " of " + name_ + " is of another type",
                  "pass a " + kernel.types[i]);
    }
    std::array<void*, sizeof...(Arguments)> pointers = {static_cast<void*>(&arguments)...};
    const Extent &grid = launch.grid, &block = launch.block, &cluster = launch.cluster;
    const detail::LaunchShape shape{{grid.x, grid.y, grid.z},          {block.x, block.y, block.z},
                                    {cluster.x, cluster.y, cluster.z}, launch.shared_memory,
                                    launch.cooperative ? 1U : 0U,      launch.dependent ? 1U : 0U};
    with_driver([&] {
      detail::launch(*static_cast<detail::LoadedKernel*>(kernel.handle.get()), shape, launch.stream,
                     pointers.data());
    });
  }

  /// The address of a `__constant__` or `__device__` variable in the current context, for
  /// cudaMemcpy.
  void* variable(const std::string& symbol) const {
    static const SoftFunction<int(void**, std::size_t*, void*, const char*)> find(
        driver(), "ModuleGetGlobal_v2");
    void* address = nullptr;
    if (find(&address, nullptr, loaded().module, symbol.c_str()) != 0)
      throw Error(Error::Kind::input, name_ + " has no variable " + symbol,
                  "declare it outside any namespace");
    return address;
  }

 private:
  struct Loaded {
    void* module = nullptr;
    std::shared_ptr<void> handle;
    std::vector<std::string> types;
    std::vector<detail::NumberType> numbers;
    /// Empty before CUDA 12.4, whose driver cannot tell.
    std::vector<std::size_t> sizes;
  };

  template <typename Work>
  void with_driver(const Work& work) const {
    try {
      work();
    } catch (const OpError& error) {
      throw Error(Error::Kind::system, "cannot launch " + name_ + ": " + error.what());
    }
  }

  detail::Fields compile(const std::string& device) const {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), &std::fclose);
    if (!file || std::fwrite(code_.data(), 1, code_.size(), file.get()) != code_.size() ||
        std::fflush(file.get()) != 0) {
      throw Error(Error::Kind::system, "cannot write the code of " + name_ + " to a temporary file",
                  "free some space in /tmp");
    }
    detail::Words arguments = {"--device=" + device, "--inline=kernel.cu=/proc/self/fd/" +
                                                         std::to_string(::fileno(file.get()))};
    detail::add_each(arguments, "--include=", options_.include_directories);
    detail::add_each(arguments, "--define=", options_.definitions);
    detail::add_each(arguments, "--option=", options_.options);
    detail::add_each(arguments, "", options_.tool_options);
    detail::add_loaded_libraries(arguments);
    detail::add_each(arguments, "", {"--", name_});
    return detail::ask_tool("kernel", arguments);
  }

  /// The kernel in the current context. Without one, that becomes the first GPU's, as with cudart.
  const Loaded& loaded() const {
    // The soft link knows where a pinned driver is, and says why there is none.
    static const bool has_driver = static_cast<bool>(SoftFunction<int(unsigned)>(driver(), "Init"));
    static_cast<void>(has_driver);
    const std::lock_guard<std::mutex> lock(*mutex_);
    const Loaded* kernel = nullptr;
    with_driver([&] {
      if (detail::current_context() == nullptr)
        detail::check_driver(detail::cu().CtxSetCurrent(detail::primary_context(0)));
      const auto id = detail::id_of_context(detail::current_context());
      kernel = loaded_.count(id) != 0 ? &loaded_[id] : &(loaded_[id] = load());
    });
    return *kernel;
  }

  Loaded load() const {
    using detail::check_driver, detail::cu;
    const int number = detail::current_capability();
    const std::string capability = std::to_string(number / 10) + "." + std::to_string(number % 10);
    detail::Fields& image = images_[capability];
    if (image.empty() || ::access(image["image"].c_str(), R_OK) != 0) image = compile(capability);

    Loaded kernel;
    std::ifstream file(image["image"], std::ios::binary);
    const std::string contents(std::istreambuf_iterator<char>(file), {});
    void* function = nullptr;
    check_driver(cu().ModuleLoadData(&kernel.module, contents.c_str()));
    check_driver(cu().ModuleGetFunction(&function, kernel.module, image["symbol"].c_str()));
    kernel.handle = std::shared_ptr<detail::LoadedKernel>(detail::loaded_kernel(function));
    for (std::string key;
         image.count(key = "parameters/" + std::to_string(kernel.types.size())) != 0;) {
      std::size_t offset = 0;
      if (cu().FuncGetParamInfo != nullptr)
        check_driver(cu().FuncGetParamInfo(function, kernel.types.size(), &offset,
                                           &kernel.sizes.emplace_back()));
      kernel.types.push_back(image[key]);
      kernel.numbers.push_back(detail::number_type_named(image[key]));
    }
    return kernel;
  }

  std::string code_;
  std::string name_;
  KernelOptions options_;
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
  /// By compute capability, and by context.
  mutable std::map<std::string, detail::Fields> images_;
  mutable std::map<unsigned long long, Loaded> loaded_;
};

/// Compiles a kernel unless the cache has it.
inline Kernel kernel(std::string code, std::string name, KernelOptions options = {}) {
  return {std::move(code), std::move(name), std::move(options)};
}

}  // namespace cudaop
