#pragma once

#include <sys/mman.h>

#include <cudaop/detail/tool.hpp>
#include <cudaop/softlink.hpp>
#include <memory>

// Kernels compiled by NVRTC, with no nvcc and no CUDA header. See docs/kernels.md.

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

  /// Each argument must have the size of its parameter: 1.0F for a float, 1L for a long.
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
    constexpr int most_dynamic_shared_memory = 8;
    if (launch.shared_memory > 48 * 1024)
      call(api().set_attribute, kernel.function, most_dynamic_shared_memory,
           static_cast<int>(launch.shared_memory));
    std::array<void*, sizeof...(Arguments)> pointers = {static_cast<void*>(&arguments)...};
    call(api().launch, kernel.function, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x,
         launch.block.y, launch.block.z, launch.shared_memory, launch.stream, pointers.data(),
         nullptr);
  }

 private:
  struct Api {
    SoftFunction<int(unsigned)> init{driver(), "Init"};
    SoftFunction<int(int, const char**)> error_text{driver(), "GetErrorString"};
    SoftFunction<int(void**)> current_context{driver(), "CtxGetCurrent"};
    SoftFunction<int(void*)> set_context{driver(), "CtxSetCurrent"};
    SoftFunction<int(void**, int)> primary_context{driver(), "DevicePrimaryCtxRetain"};
    SoftFunction<int(void*, unsigned long long*)> context_id{driver(), "CtxGetId"};
    SoftFunction<int(int*)> current_device{driver(), "CtxGetDevice"};
    SoftFunction<int(int*, int, int)> device_attribute{driver(), "DeviceGetAttribute"};
    SoftFunction<int(void**, const char*)> load{driver(), "ModuleLoad"};
    SoftFunction<int(void**, void*, const char*)> function{driver(), "ModuleGetFunction"};
    SoftFunction<int(void*, std::size_t, std::size_t*, std::size_t*)> parameter{driver(),
                                                                                "FuncGetParamInfo"};
    SoftFunction<int(void*, int, int)> set_attribute{driver(), "FuncSetAttribute"};
    SoftFunction<int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void*, void**, void**)>
        launch{driver(), "LaunchKernel"};
  };

  struct Loaded {
    void* function = nullptr;
    std::vector<std::string> types;
    /// Empty before CUDA 12.4, whose driver cannot tell.
    std::vector<std::size_t> sizes;
  };

  static const Api& api() {
    static const Api functions;
    return functions;
  }

  template <typename Function, typename... Arguments>
  void call(const Function& function, Arguments... arguments) const {
    const int status = function(arguments...);
    if (status == 0) return;
    const char* text = nullptr;
    api().error_text(status, &text);
    throw Error(Error::Kind::system, "cannot launch " + name_ + ": " +
                                         (text != nullptr ? text : "error") + " (" +
                                         std::to_string(status) + ")");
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
    void* context = nullptr;
    if (api().current_context(&context) != 0 || context == nullptr) {
      call(api().init, 0U);
      call(api().primary_context, &context, 0);
      call(api().set_context, context);
    }
    // A device that was reset keeps its context's address, but gets a new id.
    auto id = reinterpret_cast<unsigned long long>(context);
    if (api().context_id) call(api().context_id, context, &id);
    const std::lock_guard<std::mutex> lock(*mutex_);
    const auto known = loaded_.find(id);
    return known != loaded_.end() ? known->second : loaded_[id] = load();
  }

  Loaded load() const {
    constexpr int capability_major = 75;
    int device = 0;
    int major = 0;
    int minor = 0;
    call(api().current_device, &device);
    call(api().device_attribute, &major, capability_major, device);
    call(api().device_attribute, &minor, capability_major + 1, device);
    const std::string capability = std::to_string(major) + "." + std::to_string(minor);
    detail::Fields& image = images_[capability];
    if (image.empty() || ::access(image["image"].c_str(), R_OK) != 0) image = compile(capability);

    Loaded kernel;
    void* module = nullptr;
    call(api().load, &module, image["image"].c_str());
    call(api().function, &kernel.function, module, image["symbol"].c_str());
    for (std::string key;
         image.count(key = "parameters/" + std::to_string(kernel.types.size())) != 0;) {
      std::size_t offset = 0;
      if (api().parameter)
        call(api().parameter, kernel.function, kernel.types.size(), &offset,
             &kernel.sizes.emplace_back());
      kernel.types.push_back(image[key]);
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
