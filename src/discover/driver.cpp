#include "discover/driver.hpp"

#include <array>

#include "base/files.hpp"
#include "discover/facts.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

// From cuda.h, which is not needed to build CudaOp.
constexpr int error_stub_library = 34;
constexpr int error_no_device = 100;
constexpr int error_invalid_device = 101;
constexpr int error_driver_mismatch = 803;
constexpr int attribute_capability_major = 75;
constexpr int attribute_capability_minor = 76;

std::string ask_uuid(const SoftLibrary& library, const char* function, int device) {
  std::array<unsigned char, 16> bytes{};
  if (status_of(library, function, bytes.data(), device) != 0) return {};
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    for (const int digit : {bytes[i] >> 4, bytes[i] & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

std::optional<Gpu> ask_gpu(const SoftLibrary& library, int index) {
  int device = 0;
  int major = 0;
  int minor = 0;
  if (status_of(library, "DeviceGet", &device, index) != 0 ||
      status_of(library, "DeviceGetAttribute", &major, attribute_capability_major, device) != 0 ||
      status_of(library, "DeviceGetAttribute", &minor, attribute_capability_minor, device) != 0) {
    return std::nullopt;
  }
  Gpu gpu;
  gpu.capability = {10 * major + minor};
  std::array<char, 256> name{};
  status_of(library, "DeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  gpu.name = name.data();
  // The first version names the whole GPU, the second a MIG device's own part of it.
  const std::string whole = ask_uuid(library, "DeviceGetUuid", device);
  const std::string own = ask_uuid(library, "DeviceGetUuid_v2", device);
  gpu.whole_uuid = "GPU" + (whole.empty() ? own : whole);
  gpu.uuid = own.empty() || whole.empty() || own == whole ? gpu.whole_uuid : "MIG" + own;
  status_of(library, "DeviceTotalMem_v2", &gpu.memory, device);
  return gpu;
}

std::string describe_driver_error(const SoftLibrary& library, int code) {
  if (code == error_driver_mismatch) {
    return "its library and the kernel module differ in version (error 803), as after an update "
           "without a reboot; reboot";
  }
  const char* text = nullptr;
  status_of(library, "GetErrorString", code, &text);
  return "it answers with error " + std::to_string(code) +
         (text != nullptr ? std::string(" (") + text + ")" : "") + "; check it with nvidia-smi";
}

Driver ask_driver(const Search& search, const std::string& pinned) {
  Driver driver;
  const SoftLibrary library(driver_part(driver_options(), search, pinned));
  if (!library.available()) return driver;
  driver.path = absolute_path(library.path());
  int version = 0;
  if (status_of(library, "DriverGetVersion", &version) == 0) driver.version = cuda_version(version);

  int count = 0;
  int status = status_of(library, "Init", 0U);
  if (status == 0) status = status_of(library, "DeviceGetCount", &count);
  driver.state = DriverState::working;
  if (status == error_stub_library) {
    driver.state = DriverState::stub;
  } else if (status != 0 && status != error_no_device && status != error_invalid_device) {
    driver.state = DriverState::broken;
    driver.failure = describe_driver_error(library, status);
  }
  for (int index = 0; status == 0 && index < count; ++index) {
    const auto gpu = ask_gpu(library, index);
    if (!gpu) {
      return {.state = DriverState::broken,
              .path = driver.path,
              .version = driver.version,
              .failure = "it cannot describe GPU " + std::to_string(index)};
    }
    driver.gpus.push_back(*gpu);
  }
  return driver;
}

/// All that decides which GPUs a process sees, short of the device files.
Strings view_of_gpus(const Search& search, const std::string& pinned) {
  Strings view = {"driver", pinned, std::to_string(::geteuid())};
  for (const char* file :
       {"/proc/sys/kernel/random/boot_id", "/proc/self/cgroup", "/proc/driver/nvidia/version"})
    view.push_back(read_file(file).value_or(""));
  for (const auto& [name, value] : search.environment.variables) {
    if (starts_with(name, "CUDA_") || starts_with(name, "NVIDIA_") || starts_with(name, "LD_"))
      append(view, {name, value});
  }
  return view;
}

/// MIG devices come and go with no trace in the device files, and a library that is not NVIDIA's
/// own may answer as it likes.
bool is_lasting(const Driver& driver) {
  const Version release = version_after(name_of(real_path(driver.path)), ".so.");
  return !driver.gpus.empty() && release.major >= 450 &&
         std::ranges::all_of(driver.gpus,
                             [](const Gpu& gpu) { return gpu.uuid == gpu.whole_uuid; });
}

}  // namespace

SoftLibrary::Options driver_part(SoftLibrary::Options options, const Search& search,
                                 const std::string& pinned) {
  options.pinned = detail::pinned_location(pinned, options.name);
  if (search.system_root.empty()) return options;
  // A system root stands for another machine, whose loader would not see this one's driver.
  Paths folders = search.loader_path();
  for (const auto& place : detail::driver_folders()) folders.push_back(search.system(place));
  const auto found = std::ranges::find_if(
      folders, [&](const Path& folder) { return is_file(folder / options.files[0]); });
  options.name = options.files[0];
  options.pinned = (found != folders.end() ? *found : search.system("/usr/lib")).string();
  return options;
}

Driver find_driver(const Search& search, const std::string& pinned) {
  // Starting the driver takes from 20 ms to seconds, which would be most of a cached load.
  const Fact fact(search, view_of_gpus(search, pinned));
  if (auto known = fact.recall<Driver>()) return std::move(*known);
  const Outcome outcome =
      run_isolated([&] { return to_text(ask_driver(search, pinned)); }, 2 * search.time_limit);
  if (!outcome.ok() || outcome.out.empty())
    return {.state = DriverState::broken,
            .path = "libcuda.so.1",
            .failure = "the query " + describe_failure(outcome)};
  auto driver = Json::parse(outcome.out).get<Driver>();
  if (is_lasting(driver))
    fact.remember(driver, {driver.path, "/etc/ld.so.cache", "/dev", "/dev/nvidiactl"},
                  std::chrono::hours(1));
  return driver;
}

}  // namespace cudaop::core
