// A stand-in for libnvidia-ml.so.1, for the GPUs of fake_driver.c. It knows them only by UUID.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int nvmlInit_v2(void) { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return snprintf(text, size, "580.1") < 0;
}

// The handle is the GPU's number from 1, or 10 more for its MIG device.
int nvmlDeviceGetHandleByUUID(const char* uuid, intptr_t* device) {
  *device = uuid[4] - '0' + (strncmp(uuid, "MIG", 3) == 0 ? 10 : 0);
  return 0;
}

int nvmlDeviceGetMemoryInfo(intptr_t device, uint64_t* memory) {
  memory[0] = (uint64_t)(device > 10 ? 1 : 8) << 30;
  memory[2] = (uint64_t)device << 20;
  return 0;
}

int nvmlDeviceGetUtilizationRates(intptr_t device, unsigned* rates) {
  rates[0] = 10 * (unsigned)device;
  return device > 10 ? 3 : 0;
}

int nvmlDeviceGetTemperature(intptr_t device, int sensor, unsigned* value) {
  *value = 40 + (unsigned)device;
  return sensor;
}

#ifndef OLD_DRIVER
int nvmlDeviceGetPowerUsage(intptr_t device, unsigned* milliwatts) {
  *milliwatts = 70500 + 1000 * (unsigned)device;
  return 0;
}
#endif

int nvmlDeviceGetClockInfo(intptr_t device, int clock, unsigned* value) {
  *value = 1000 * (unsigned)clock + (unsigned)device;
  return 0;
}
