#include "discover/nvml.hpp"

#include <array>

#include "base/json.hpp"
#include "discover/driver.hpp"

namespace cudaop::core {
namespace {

// From nvml.h. The second version does not count what the driver reserves as used.
struct MemoryV1 {
  std::uint64_t total, free, used;
};
struct MemoryV2 {
  std::uint32_t version;
  std::uint64_t total, reserved, free, used;
};
constexpr int sensor_gpu = 0;
constexpr int clock_sm = 1;

void read_memory(const SoftLibrary& nvml, void* device, Json& readings) {
  MemoryV2 second{sizeof(MemoryV2) | 2U << 24U, 0, 0, 0, 0};
  MemoryV1 first{};
  if (status_of(nvml, "DeviceGetMemoryInfo_v2", device, &second) == 0) {
    first = {second.total, second.free, second.used};
  } else if (status_of(nvml, "DeviceGetMemoryInfo", device, &first) != 0) {
    return;
  }
  readings["memory"] = first.total;
  readings["memory_used"] = first.used;
}

/// NVML ignores CUDA_VISIBLE_DEVICES and has its own order, so GPUs are found by their UUIDs.
Json read_gpu(const SoftLibrary& nvml, const Gpu& gpu) {
  Json readings = Json::object();
  std::array<char, 96> version{};
  if (status_of(nvml, "SystemGetDriverVersion", version.data(), 80U) == 0)
    readings["driver_version"] = version.data();
  void* device = nullptr;
  if (status_of(nvml, "DeviceGetHandleByUUID", gpu.uuid.c_str(), &device) == 0)
    read_memory(nvml, device, readings);
  if (status_of(nvml, "DeviceGetHandleByUUID", gpu.whole_uuid.c_str(), &device) != 0)
    return readings;
  std::array<unsigned, 2> value{};
  if (status_of(nvml, "DeviceGetUtilizationRates", device, value.data()) == 0)
    readings["utilization_percent"] = value[0];
  if (status_of(nvml, "DeviceGetTemperature", device, sensor_gpu, value.data()) == 0)
    readings["temperature_celsius"] = value[0];
  if (status_of(nvml, "DeviceGetPowerUsage", device, value.data()) == 0)
    readings["power_watts"] = value[0] / 1000.0;
  if (status_of(nvml, "DeviceGetClockInfo", device, clock_sm, value.data()) == 0)
    readings["clock_mhz"] = value[0];
  return readings;
}

}  // namespace

Json read_nvml(const std::vector<Gpu>& gpus, const Search& search, const std::string& pinned) {
  Json readings(gpus.size(), Json::object());
  if (gpus.empty()) return readings;
  const auto ask = [&] {
    SoftLibrary::Options options = driver_part(nvml_options(), search, pinned);
    options.optional = false;
    const SoftLibrary nvml(options);
    const int status = SoftFunction<int()>(nvml, "Init_v2", "Init")();
    if (status != 0)
      throw Error(Error::Kind::system, "NVML answers with error " + std::to_string(status));
    for (std::size_t i = 0; i < gpus.size(); ++i) readings[i] = read_gpu(nvml, gpus[i]);
    return to_text(readings);
  };
  const Outcome outcome = run_isolated(ask, 2 * search.time_limit);
  if (outcome.ok()) return Json::parse(outcome.out);
  search.context.log.warning("there are no readings of the GPUs: the query " +
                             describe_failure(outcome));
  return readings;
}

}  // namespace cudaop::core
