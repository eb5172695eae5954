// A stand-in for libcuda.so.1, set up by the environment:
//   FAKE_GPUS    compute capabilities, as "86,120"
//   FAKE_DRIVER  the CUDA version, as 13000
//   FAKE_INIT    what cuInit returns; -1 hangs and -2 crashes
// CUDA_VISIBLE_DEVICES is read as the driver documents it. GPU i has the UUID GPU-ii000000-...,
// with i counted from 1, and one MIG device, MIG-ii000000-...
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { most = 9 };
static int capabilities[most];
static int installed;
static int visible[most];
static int is_mig[most];
static int count;

static int setting(const char* name, int otherwise) {
  const char* text = getenv(name);
  return text ? atoi(text) : otherwise;
}

static int gpu_named(const char* entry) {
  if (strncmp(entry, "GPU-", 4) == 0 || strncmp(entry, "MIG-", 4) == 0) return entry[4] - '1';
  return *entry >= '0' && *entry <= '9' ? atoi(entry) : -1;
}

int cuInit(unsigned flags) {
  (void)flags;
  const int status = setting("FAKE_INIT", 0);
  if (status == -1) pause();
  if (status == -2) abort();
  if (status != 0) return status;
  char text[256];
  installed = count = 0;
  snprintf(text, sizeof text, "%s", getenv("FAKE_GPUS") ? getenv("FAKE_GPUS") : "");
  for (char* entry = strtok(text, ","); entry; entry = strtok(NULL, ","))
    capabilities[installed++] = atoi(entry);
  const char* chosen = getenv("CUDA_VISIBLE_DEVICES");
  snprintf(text, sizeof text, "%s", chosen ? chosen : "0,1,2,3,4,5,6,7,8");
  for (char* entry = strtok(text, ","); entry; entry = strtok(NULL, ",")) {
    const int gpu = gpu_named(entry);
    if (gpu < 0 || gpu >= installed) break;
    for (int i = 0; i < count; ++i) {
      if (visible[i] == gpu) return 101;
    }
    is_mig[count] = entry[0] == 'M';
    visible[count++] = gpu;
  }
  return count > 0 ? 0 : 100;
}

int cuDriverGetVersion(int* version) {
  *version = setting("FAKE_DRIVER", 13020);
  return 0;
}

int cuDeviceGetCount(int* result) {
  *result = count;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value =
      attribute == 75 ? capabilities[visible[device]] / 10 : capabilities[visible[device]] % 10;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, (size_t)size, "Fake %d%s", visible[device], is_mig[device] ? " MIG" : "");
  return 0;
}

int cuDeviceGetUuid(unsigned char* uuid, int device) {
  memset(uuid, 0, 16);
  uuid[0] = (unsigned char)(0x11 * (visible[device] + 1));
  return 0;
}

#ifndef OLD_DRIVER
int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
  cuDeviceGetUuid(uuid, device);
  uuid[15] = (unsigned char)is_mig[device];
  return 0;
}
#endif

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = (size_t)(is_mig[device] ? 1 : 8) << 30;
  return 0;
}
