#include "discover/driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>

#include "base/files.hpp"
#include "model/machine_json.hpp"

namespace cudaop {
namespace {

// From cuda.h, which is not needed to build CudaOp.
constexpr int error_stub_library = 34;
constexpr int error_no_device = 100;
constexpr int error_invalid_device = 101;
constexpr int error_driver_mismatch = 803;
constexpr int attribute_capability_major = 75;
constexpr int attribute_capability_minor = 76;

/// Calls a driver function. One that is missing answers -1.
template <typename... Arguments>
int call_driver(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
  return function != nullptr ? function(arguments...) : -1;
}

std::string format_uuid(const std::array<unsigned char, 16>& bytes) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    for (const int digit : {bytes[i] >> 4, bytes[i] & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

std::optional<Gpu> ask_gpu(void* library, int index) {
  int device = 0;
  int major = 0;
  int minor = 0;
  if (call_driver(library, "cuDeviceGet", &device, index) != 0 ||
      call_driver(library, "cuDeviceGetAttribute", &major, attribute_capability_major, device) !=
          0 ||
      call_driver(library, "cuDeviceGetAttribute", &minor, attribute_capability_minor, device) !=
          0) {
    return std::nullopt;
  }
  Gpu gpu;
  gpu.capability = {10 * major + minor};
  std::array<char, 256> name{};
  call_driver(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  gpu.name = name.data();
  std::array<unsigned char, 16> uuid{};
  if (call_driver(library, "cuDeviceGetUuid", uuid.data(), device) == 0)
    gpu.uuid = format_uuid(uuid);
  call_driver(library, "cuDeviceTotalMem_v2", &gpu.memory, device);
  return gpu;
}

void* open_driver(const Search& search) {
  // A system root stands for another machine, whose loader would not see this one's driver.
  void* library = search.system_root.empty() ? ::dlopen("libcuda.so.1", RTLD_LAZY) : nullptr;
  Paths folders = search.system_root.empty() ? Paths() : search.loader_path();
  for (const char* place :
       {"/usr/lib/wsl/lib", "/run/opengl-driver/lib", "/usr/local/nvidia/lib64"}) {
    folders.push_back(search.system(place));
  }
  for (const auto& folder : folders) {
    if (library == nullptr) library = ::dlopen((folder / "libcuda.so.1").c_str(), RTLD_LAZY);
  }
  return library;
}

std::string describe_driver_error(void* library, int code) {
  if (code == error_driver_mismatch) {
    return "its library and the kernel module differ in version (error 803), as after an update "
           "without a reboot; reboot";
  }
  const char* text = nullptr;
  call_driver(library, "cuGetErrorString", code, &text);
  return "it answers with error " + std::to_string(code) +
         (text != nullptr ? std::string(" (") + text + ")" : "") + "; check it with nvidia-smi";
}

Driver ask_driver(const Search& search) {
  Driver driver;
  void* library = open_driver(search);
  if (library == nullptr) return driver;
  link_map* map = nullptr;
  if (::dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) driver.path = absolute_path(map->l_name);
  int version = 0;
  if (call_driver(library, "cuDriverGetVersion", &version) == 0)
    driver.version = cuda_version(version);

  int count = 0;
  int status = call_driver(library, "cuInit", 0U);
  if (status == 0) status = call_driver(library, "cuDeviceGetCount", &count);
  driver.state = DriverState::working;
  if (status == error_stub_library) {
    driver.state = DriverState::stub;
  } else if (status != 0 && status != error_no_device && status != error_invalid_device) {
    driver.state = DriverState::broken;
    driver.failure = describe_driver_error(library, status);
  }
  for (int index = 0; status == 0 && index < count; ++index) {
    const auto gpu = ask_gpu(library, index);
    if (!gpu)
      return {DriverState::broken,
              driver.path,
              driver.version,
              "it cannot describe GPU " + std::to_string(index),
              {}};
    driver.gpus.push_back(*gpu);
  }
  return driver;
}

}  // namespace

Driver find_driver(const Search& search) {
  const Outcome outcome =
      run_isolated([&] { return to_text(ask_driver(search)); }, 2 * search.time_limit);
  if (outcome.ok() && !outcome.out.empty()) return Json::parse(outcome.out).get<Driver>();
  return {DriverState::broken, "libcuda.so.1", {}, "the query " + describe_failure(outcome), {}};
}

}  // namespace cudaop
